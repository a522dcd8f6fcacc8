"""Binary codes for documents, after SNUH (Ou et al., ACL 2021). docs/snuh.md has the method."""
