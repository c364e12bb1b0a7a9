"""How far a result is from the reference, how far it may be, and the record of that."""
