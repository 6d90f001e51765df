"""Where the outside services are, and how hard they may be pressed."""

import ipaddress
import math
import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from rumorray.errors import UserError
from rumorray.offline import is_offline

X_RATE = 3.88  # an app may make 3,500 lookups in 15 minutes
DEFAULT_MAX_READS = 2000  # posts that one command may pay for unasked
GOOGLE_RATE = 2.0  # a cautious guess: Google publishes no limit for this endpoint


@dataclass(frozen=True)
class Service:
    name: str
    address: str  # scheme, host and port
    rate: float  # requests a second, from the whole cluster
    timeout: float = 20.0
    first_pause: float = 0.25  # after a failure; it triples with each further one in a row

    def __post_init__(self) -> None:
        if not 0 < self.rate < math.inf:
            raise UserError(f"The rate is a number of requests a second above 0, not {self.rate}.")

    @property
    def host(self) -> str:
        return urlsplit(self.address).hostname or ""

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def check_allowed(self) -> None:
        if self.is_loopback:
            return
        if is_offline():
            raise UserError(f"RUMORRAY_OFFLINE forbids requests to {self.name} at {self.host}. Unset it to go on.")
        if not (self.host and self.address.startswith("https://")):
            raise UserError(f"The address of {self.name} should be https://HOST, not '{self.address}'.")


def x_service(rate: float | None = None) -> Service:
    address = os.environ.get("RUMORRAY_X_URL") or "https://api.x.com"
    return Service("X", address.rstrip("/"), X_RATE if rate is None else rate)


def google_service(rate: float | None = None) -> Service:
    address = os.environ.get("RUMORRAY_GOOGLE_URL") or "https://translate.googleapis.com"
    return Service("Google Translate", address.rstrip("/"), GOOGLE_RATE if rate is None else rate)
