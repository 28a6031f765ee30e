"""Reads anyone's logs into episodes, and the files of references and outcomes beside them. It judges nothing."""
