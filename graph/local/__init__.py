"""A Neo4j server of the workspace's own, run from Maven's jars on a Java that pip installs."""
