"""The domain's types, and everything that speaks to Neo4j."""
