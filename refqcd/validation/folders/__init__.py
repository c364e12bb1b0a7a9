"""Case folders: manifests, the files of their inputs and outputs, and `evaluate`."""
