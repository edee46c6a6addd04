"""Scripts, notebooks and the cells of documents, turned into steps. Nothing here runs them."""
