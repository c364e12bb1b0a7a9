"""Reports as files, and the matrix that they share with the terminal."""
