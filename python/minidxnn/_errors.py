"""The exceptions, which the extension raises too."""


class Error(Exception):
    """The base of the package's errors. The message gives the value, the rule and the remedy."""


class ArgumentError(Error, ValueError):
    """A configuration or an argument breaks a stated rule."""


class FileError(Error, OSError):
    """A file cannot be read or written, or does not hold what it should."""


class DeviceError(Error, RuntimeError):
    """A device is missing, out of memory, or has failed."""
