"""Linear operators on fields: their algebra, the fields that they prepare from the links, and the Laplacian."""
