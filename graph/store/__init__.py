"""The graphs in Neo4j: all of the Cypher, and the only modules that import a driver."""
