"""The private keys of the reconciler and the attestor: files in the workspace, or a key service."""

from pathlib import Path

from tieout.environment import references
from tieout.errors import InputError, UnavailableError
from tieout.evidence import keys
from tieout.evidence.keys import Signer
from tieout.evidence.trust import Key
from tieout.workspace.config import Config


class ServiceKeys:
    """A file is named by its key's id, so the database alone says which key is active."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._signers: dict[str, Signer] = {}

    def path(self, key_id: str) -> Path:
        return self._config.keys / f"{key_id}.key"

    def create(self, name: str) -> Signer:
        try:
            self._config.keys.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self._config.keys}: cannot be created: {error.strerror}") from error
        signer, key_file = keys.generate(name)
        keys.save(key_file, self.path(signer.key_id))
        return signer

    def signer(self, key: Key) -> Signer:
        if key.id not in self._signers:
            self._signers[key.id] = self._load(key)
        return self._signers[key.id]

    def _load(self, key: Key) -> Signer:
        path, service = self.path(key.id), self._config.settings.key_service
        if path.exists():
            signer = Signer.load(path)
            if signer.key_id != key.id:
                raise InputError(f"{path}: holds another key than its name says")
            return signer
        if service is None:
            raise UnavailableError(
                f"{path}: the {key.name}'s key is not here; copy it from where it was made"
            )
        find = references.resolve(service, self._config.folder)
        try:
            return Signer(key.name, key.public_key, find(key.name, key.public_key))
        except Exception as error:
            raise UnavailableError(
                f"{service} gave no key for the {key.name}: {type(error).__name__}"
            ) from error
