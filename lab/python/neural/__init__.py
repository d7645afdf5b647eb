"""The neural methods that `stillyou-lab reproduce` trains."""
