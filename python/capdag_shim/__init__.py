"""The Python side of a module. src/module-host/python/messages.ts describes the messages."""
