"""`dshape view`: a page on loopback, for browsing and querying a collection."""
