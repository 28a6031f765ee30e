"""Calls language models through their providers, retries faults and prices each call. It knows nothing of episodes."""
