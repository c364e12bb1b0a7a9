"""`validate`: checking refqcd itself against gold data, across backends and by identities."""
