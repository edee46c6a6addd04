"""Working with a shared server: the formats that both sides use, and the client's side of them."""
