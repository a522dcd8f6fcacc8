"""The Neo4j releases that can be run, and the settings that each is given."""

import os
from dataclasses import dataclass
from pathlib import Path

import psutil

from ..errors import NearkinError


@dataclass(frozen=True)
class Release:
    version: str
    main_class: str
    # An unknown setting stops the server, so each release lists only the reporting that it has.
    reporting: tuple[str, ...]
    quick_stop: dict[str, str]  # or the server idles for ten seconds before it ends

    @property
    def lock(self) -> Path:
        return Path(__file__).with_name(f"neo4j-{self.version}.lock")

    def settings(self, port: int) -> str:
        settings = {
            "server.default_listen_address": "127.0.0.1",
            "server.bolt.listen_address": f"127.0.0.1:{port}",
            "server.bolt.advertised_address": f"127.0.0.1:{port}",
            "server.bolt.enabled": "true",
            "server.http.enabled": "false",
            "server.memory.pagecache.size": f"{_share_of_memory(24)}m",
            "dbms.security.auth_enabled": "true",
            "dbms.security.allow_csv_import_from_file_urls": "false",
            # These logs serve online backups and clusters, which Community does not have.
            "db.tx_log.rotation.retention_policy": "keep_none",
            "db.tx_log.preallocate": "false",
            **dict.fromkeys(self.reporting, "false"),
            **self.quick_stop,
        }
        return "".join(f"{name}={value}\n" for name, value in settings.items())


_REPORTING = ("dbms.usage_report.enabled", "client.allow_telemetry")
_FLEET = ("dbms.fleet_manager.enabled", "server.fleet_discovery.enabled")
_QUIET = "internal.dbms.bolt.netty_server_shutdown_quiet_period"
RELEASES = (
    Release("5.26.30", "org.neo4j.server.CommunityEntryPoint", _REPORTING, {_QUIET: "0"}),
    Release(
        "2026.08.1",
        "org.neo4j.server.Neo4jCommunity",
        _REPORTING + _FLEET,
        {f"{_QUIET}_duration": "0s"},
    ),
)


def chosen_release() -> Release:
    known = {release.version: release for release in RELEASES}
    version = os.environ.get("NEARKIN_NEO4J_VERSION") or RELEASES[0].version
    if version not in known:
        raise NearkinError(f"NEARKIN_NEO4J_VERSION is {version}. Choose {' or '.join(known)}.")
    return known[version]


def java_options() -> list[str]:
    heap = os.environ.get("NEARKIN_NEO4J_HEAP") or f"{_share_of_memory(16)}m"
    opened = ("java.nio", "java.io", "sun.nio.ch", "java.util.concurrent")
    return [
        "-Xms128m",
        f"-Xmx{heap}",
        "-XX:+UseParallelGC",
        "-Dfile.encoding=UTF-8",
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in opened),
    ]


def _share_of_memory(parts: int) -> int:
    """In MB. Most of the machine is left to training and to the vector indexes' file cache."""
    return min(max(psutil.virtual_memory().total // parts >> 20, 768), 16_384)
