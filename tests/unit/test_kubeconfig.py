"""Kubeconfigs, with kubectl as the oracle: a server on loopback must see the same from both."""

import base64
import datetime
import json
import os
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
import servers
import trustme
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from kubernetes.client import CoreV1Api
from support import script

from pytest_k8s_sched import SchedError
from pytest_k8s_sched._binaries import conda
from pytest_k8s_sched._kube import kubeconfig
from pytest_k8s_sched._kube.access import official
from pytest_k8s_sched._kube.access.route import Route
from pytest_k8s_sched._kube.transport import Transport
from pytest_k8s_sched._settings import Settings

CA = trustme.CA()
NAME = "cluster.invalid"  # only ever handed to a proxy, or checked against the certificate
CERTIFICATE = CA.issue_cert("127.0.0.1", NAME)
ALICE = CA.issue_cert("alice", common_name="alice")
EXEC = "client.authentication.k8s.io/v1"
REFUSED = "refused"


def data(blob):
    return base64.b64encode(blob.bytes()).decode()


def who(request):
    """Says back who asked."""
    headers = [(name.lower(), value) for name, value in request.headers.items()]
    subject = dict(each[0] for each in (request.request.getpeercert() or {}).get("subject", ()))
    seen = {
        "path": request.path.partition("?")[0].removesuffix("/api/v1/namespaces"),
        "login": request.headers.get("Authorization") or subject.get("commonName"),
        "as": sorted(f"{n[12:]}={v}" for n, v in headers if n.startswith("impersonate-")),
    }
    return 401 if seen["login"] == "Bearer stale" else 200, json.dumps(seen).encode()


@pytest.fixture(scope="module")
def kubectl():
    return conda.install("kubectl-1.34", ["kubernetes-client 1.34.*"], Settings(), "") / "kubectl"


@pytest.fixture(scope="module")
def port():
    with servers.http(who, servers.server_tls(CERTIFICATE, CA)) as port:
        yield port


@pytest.fixture
def desk(kubectl, port, tmp_path, monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private").mkdir()

    def config(name="it", cluster=(), user=None):
        entry = {"server": f"https://127.0.0.1:{port}"}
        entry |= {"certificate-authority-data": data(CA.cert_pem), **dict(cluster)}
        return {
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": entry}],
            "users": [{"name": name, "user": {"token": name} if user is None else user}],
        }

    def use(*contents):
        """Each in a folder of its own. None is a file that does not exist."""
        files = [tmp_path / str(index) / "config" for index in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.parent.mkdir(exist_ok=True)
            file.unlink(missing_ok=True)
            if content is not None:
                file.write_bytes(content if type(content) is bytes else yaml.dump(content).encode())
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))

    def transport():
        kubeconfig.extract(None, None, tmp_path / "private" / "config")
        return closing(Transport(tmp_path / "private" / "config"))

    def theirs():
        command = [kubectl, "get", "--raw", "/api/v1/namespaces"]
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
        print(done.stderr.decode())
        return REFUSED if done.returncode else json.loads(done.stdout)

    def ours():
        try:
            with transport() as own:
                seen = own.open("GET", "/api/v1/namespaces").json()
                api = CoreV1Api(official.client(own.access))
                assert json.loads(api.list_namespace(_preload_content=False).data) == seen
        except SchedError as error:
            desk.error = str(error)
            return REFUSED
        return seen

    def agreed(*contents):
        use(*contents)
        seen = ours()
        assert seen == theirs(), desk.error
        return seen

    desk = SimpleNamespace(**locals(), error="")
    return desk


def test_of_several_files_the_first_to_set_a_value_wins(desk):
    staging, prod = desk.config("staging"), desk.config("prod")
    namesake = desk.config("staging", {"server": f"https://127.0.0.1:{desk.port}/x"}, {"as": "x"})
    text = yaml.dump(staging)
    for files in (
        [staging, prod],
        [b"", None, b"# nothing\n", staging],
        [staging, prod | {"current-context": ""}],
        [prod | {"current-context": ""}, staging],
        [{"current-context": "staging", "users": None}, prod, staging],
        [staging, namesake],
        [b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()],
        [json.dumps(staging, indent="\t").encode()],
        [f"---\n{text}---\n{yaml.dump(prod)}".encode()],
    ):
        assert desk.agreed(*files) == {"path": "", "login": "Bearer staging", "as": []}


def test_what_kubectl_refuses_is_refused_with_its_cause(desk):
    good, other = desk.config(), {"certificate-authority-data": data(trustme.CA().cert_pem)}
    for config, cause in (
        (good | {"current-context": "gone"}, "has no context 'gone'. It has: it"),
        (good | {"users": good["users"] * 2}, "two users named 'it'"),
        (good | {"clusters": "text"}, "not a kubeconfig"),
        (b"users: [{name: it, user: {token: hunter2", "config:"),
        (desk.config(cluster=other), "CERTIFICATE_VERIFY_FAILED"),
        (desk.config(cluster={"tls-server-name": "other.invalid"}), "CERTIFICATE_VERIFY_FAILED"),
        (desk.config(cluster={"insecure-skip-tls-verify": True}), "remove one"),
        (desk.config(cluster={"proxy-url": "ftp://me:hunter2@127.0.0.1"}), "not ftp"),
        (desk.config(user={"token": "a", "as-groups": ["x"]}), "without `as`"),
        (desk.config(user={"token": "hunter2\nX: y"}), "a header cannot hold"),
        (desk.config(user={"tokenFile": "gone"}), "gone: No such file"),
        (desk.config(user={"client-certificate-data": data(ALICE.cert_chain_pems[0])}), "a pair"),
    ):
        assert desk.agreed(config) == REFUSED
        assert cause in desk.error
        assert "hunter2" not in desk.error


def test_each_kind_of_login(desk, tmp_path):
    desk.use(None)
    (tmp_path / "0" / "token").write_text("from-file\n")
    ALICE.private_key_pem.write_to_path(tmp_path / "0" / "key")
    pair = {"client-certificate-data": data(ALICE.cert_chain_pems[0]), "client-key": "key"}
    claims = base64.urlsafe_b64encode(b'{"exp": 9999999999}').decode().rstrip("=")
    oidc = {"idp-issuer-url": "https://127.0.0.1", "client-id": "x", "id-token": f"a.{claims}.c"}
    for user, login in (
        ({"tokenFile": "token"}, "Bearer from-file"),
        ({"token": "inline", "tokenFile": "token"}, "Bearer from-file"),
        ({"username": "a", "password": "b"}, "Basic YTpi"),
        (pair, "alice"),
        ({"auth-provider": {"name": "oidc", "config": oidc}}, f"Bearer a.{claims}.c"),
    ):
        assert desk.agreed(desk.config(user=user))["login"] == login


def test_impersonation_holds_for_every_request(desk):
    user = {"token": "t", "as": "zoë", "as-uid": "7", "as-groups": ["a", "b"]}
    user["as-user-extra"] = {"example.com/team": ["x", "z"]}
    cluster = {"tls-server-name": NAME}

    assert len(desk.agreed(desk.config(cluster=cluster, user=user))["as"]) == 6
    with desk.transport() as own:  # `kubernetes.stream` would send the token without them
        assert not official.client(own.access).configuration.auth_settings()


def test_a_path_in_the_servers_url_is_kept(desk):
    desk.use(desk.config(cluster={"server": f"https://127.0.0.1:{desk.port}/k8s/c-1/"}))
    assert desk.ours()["path"] == "/k8s/c-1"  # `kubectl get --raw` alone leaves it out


@pytest.mark.parametrize(
    ("where", "url", "expected"),
    [
        ("proxy-url", "http://{}", ("connect", "", "127.0.0.1")),
        ("proxy-url", "http://me:p%40ss@{}", ("connect", "me:p@ss", NAME)),
        ("proxy-url", "https://me:p%40ss@{}", ("connect", "me:p@ss", NAME)),
        ("proxy-url", "socks5://me:p%40ss@{}", ("socks", "me:p@ss", NAME)),
        ("HTTPS_PROXY", "{}", ("connect", "", NAME)),
        ("https_proxy", "me:pass@{}", ("connect", "me:pass", NAME)),
        ("HTTPS_PROXY", "socks5://{}", ("socks", "", NAME)),
        ("HTTPS_PROXY", "http://{}", None),
    ],
)
def test_proxies(desk, monkeypatch, where, url, expected):
    seen, tls = [], servers.server_tls(CERTIFICATE) if url.startswith("https") else None
    cluster = {"server": f"https://{expected[2] if expected else '127.0.0.1'}:{desk.port}"}
    with servers.proxy(desk.port, seen, tls) as port:
        if where == "proxy-url":
            cluster[where] = url.format(f"127.0.0.1:{port}")
        else:
            monkeypatch.setenv(where, url.format(f"127.0.0.1:{port}"))
        assert desk.agreed(desk.config(cluster=cluster))["login"] == "Bearer it"
    assert seen == ([expected] * 2 if expected else [])


def test_no_proxy_is_read_as_go_reads_it(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:1")
    for rules, host, exempt in (
        ("x, B.invalid", "a.b.invalid", True),
        ("b.invalid", "ab.invalid", False),
        (".b.invalid", "b.invalid", False),
        ("*.b.invalid", "a.b.invalid", True),
        ("b.invalid:443", "b.invalid", True),
        ("b.invalid:443", "b.invalid:6443", False),
        ("192.0.2.0/24", "192.0.2.7:6443", True),
        ("192.0.2.0/30", "192.0.2.7:6443", False),
        ("*", "b.invalid", True),
    ):
        monkeypatch.setenv("NO_PROXY", rules)
        assert (Route({"server": f"https://{host}"}).proxy is None) == exempt, (rules, host)


def test_a_ca_without_key_identifiers_and_an_intermediate_one_are_trusted(desk):
    key = serialization.load_pem_private_key(CA.private_key_pem.bytes(), None)
    whole = x509.load_pem_x509_certificate(CA.cert_pem.bytes())
    times = datetime.datetime(2020, 1, 1), datetime.datetime(2090, 1, 1)
    old = x509.CertificateBuilder(whole.subject, whole.subject, key.public_key(), 1, *times)
    old = old.add_extension(x509.BasicConstraints(True, None), True).sign(key, hashes.SHA256())
    child = CA.create_child_ca()
    for authority, issuer in (
        (trustme.Blob(old.public_bytes(serialization.Encoding.PEM)), CA),
        (child.cert_pem, child),
    ):
        with servers.http(who, servers.server_tls(issuer.issue_cert("127.0.0.1"))) as port:
            cluster = {"server": f"https://127.0.0.1:{port}"}
            cluster["certificate-authority-data"] = data(authority)
            assert desk.agreed(desk.config(cluster=cluster))["login"] == "Bearer it"


def with_plugin(desk, text, **entry):
    desk.use(None)
    script(desk.tmp_path / "0" / "login", text)
    entry = {"apiVersion": EXEC, "command": "./login", "interactiveMode": "Never"} | entry
    return desk.config(user={"exec": entry})


def printing(**status):
    reply = {"apiVersion": EXEC, "kind": "ExecCredential", "status": status}
    return f"printf %s '{json.dumps(reply)}'"


def test_a_plugin_is_told_what_kubectl_tells_it(desk, tmp_path):
    pair = {
        "clientCertificateData": ALICE.cert_chain_pems[0].bytes().decode(),
        "clientKeyData": ALICE.private_key_pem.bytes().decode(),
    }
    text = f'echo "[\\"$1 $X $PWD\\"," $KUBERNETES_EXEC_INFO "]" >> told; {printing(**pair)}'
    entry = {"args": ["a b"], "env": [{"name": "X", "value": "z"}], "provideClusterInfo": True}

    assert desk.agreed(with_plugin(desk, text, **entry))["login"] == "alice"
    ours, theirs = map(json.loads, (tmp_path / "told").read_text().splitlines())
    assert theirs[1]["spec"]["cluster"].pop("config") is None
    assert ours == theirs


def test_a_failing_plugin_is_named_with_what_it_said(desk):
    for text, entry, cause in (
        ("echo SSO session expired >&2; exit 3", {}, "code 3\n  SSO session expired"),
        ("echo hunter2", {}, "printed no ExecCredential"),
        (printing(expirationTimestamp="2090-01-01T00:00:00Z"), {}, "neither a token nor"),
        (printing(token="hunter2"), {"apiVersion": f"{EXEC}beta1"}, f"expects {EXEC}beta1"),
        ("", {"command": "./gone", "installHint": "brew install gone"}, "brew install gone"),
    ):
        assert desk.agreed(with_plugin(desk, text, **entry)) == REFUSED
        assert "credential plugin" in desk.error
        assert cause in desk.error
        assert "hunter2" not in desk.error


@pytest.mark.parametrize(
    ("seconds", "first", "runs"), [(120, "t", 1), (-1, "t", 3), (120, "stale", 2)]
)
def test_a_plugin_runs_again_only_when_its_token_has_ended(desk, tmp_path, seconds, first, runs):
    end = (datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)).isoformat()
    replies = [printing(token=token, expirationTimestamp=end) for token in ("t", first)]
    desk.use(
        with_plugin(desk, "if [ -e runs ]; then {}; else {}; fi; echo >> runs".format(*replies))
    )

    with desk.transport() as own:
        assert [own.open("GET", "/").json()["login"] for _ in range(3)] == ["Bearer t"] * 3
    assert len((tmp_path / "runs").read_text()) == runs
