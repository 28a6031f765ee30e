"""The version of misstep, apart from the package's public names, so that any module can import it."""

VERSION = "0.2.0"
