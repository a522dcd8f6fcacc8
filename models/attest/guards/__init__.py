"""What keeps a likely rewrite from being a harmful one."""
