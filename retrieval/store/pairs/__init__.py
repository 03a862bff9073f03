"""What `retrieval duplicates` stores: its matches, its work in hand and dismissals."""
