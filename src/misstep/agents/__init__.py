"""The protocol that every agent follows, the built-in scripted agents, and a language model as an agent."""
