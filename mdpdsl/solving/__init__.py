"""The driver: it chooses a backend, hands the model to its criterion, and gives the answer its names and sign back."""
