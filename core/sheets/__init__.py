"""Tables that people write: manifests and rosters. Client commands import these, so they load no NumPy."""
