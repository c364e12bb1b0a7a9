"""How the numbers of one site are stored, where that is not one real for each real."""
