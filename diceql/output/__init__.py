"""Tables, data formats and charts: they take results and return text or bytes."""
