"""Why an answer can be trusted: the certificate of a reduced problem, and the audit of the model as compiled."""
