"""Each way to log in, over real TLS, and where secrets must not go."""

import base64
import json
import os
import subprocess
import traceback
from importlib.util import find_spec
from urllib.parse import parse_qs

import pytest
import spnego
from airflow.sdk.exceptions import AirflowFailException

from airflow_provider_patterncache.caching.building import plan, write_slice
from airflow_provider_patterncache.demo.airflow import free_port
from airflow_provider_patterncache.exceptions import (
    ConfigurationError,
    EndpointError,
    LoginRefusedError,
    PatternCacheError,
    UnavailableError,
)
from tests.support.gateway import Authority, gateway, proxy
from tests.support.patterns import pump_weather
from tests.support.runs import dag_run
from tests.support.servers import program, serving, unavailable

SECRET = "correct-horse-battery"


@pytest.fixture
def ca(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def build_through(hook, sim, connect, ca, logs):
    """Builds through a gateway that logs in with ``admit``. Whatever happens, the secret must not show."""

    def build(admit=lambda _: True, tls=None, **settings):
        with gateway(sim, tls or ca.server_context(), admit) as url:
            connect(**{"host": url, "ca_bundle": ca.bundle, "page_size": 3, "retries": 1, **settings})
            said = ""
            try:
                return hook.build(pump_weather()).matches
            except PatternCacheError as error:
                said = "".join(traceback.format_exception(error))
                raise
            finally:
                assert SECRET not in said + logs.text + repr(hook.get_conn().store.builds.history("pump_weather"))

    return build


def test_tls_is_verified_and_a_private_ca_wins_over_the_environment(build_through, monkeypatch, tmp_path):
    (other := tmp_path / "other").mkdir()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", Authority(other).bundle)
    with pytest.raises(EndpointError, match=r"not trusted.*ca_bundle"):
        build_through(ca_bundle=None)
    assert build_through() == 20


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_verification_can_be_switched_off(build_through):
    assert build_through(ca_bundle=None, verify="false") == 20


def test_a_client_certificate(build_through, ca):
    with pytest.raises(UnavailableError):
        build_through(tls=ca.server_context(needs_client=True))
    certificate, key = ca.issue("client")
    assert build_through(tls=ca.server_context(needs_client=True), client_cert=certificate, client_key=key) == 20


def test_a_proxy_with_a_login_of_its_own(build_through):
    with proxy(tunnels := []) as port:
        assert build_through(proxy=f"http://me:{SECRET}@127.0.0.1:{port}") == 20
    assert set(tunnels) == {"Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()}
    for broken in (
        f"http://me:{SECRET}@127.0.0.1:{port}",
        f"http://me:{SECRET}@127.0.0.1:port",
        f"x://me:{SECRET}@127.0.0.1",
    ):
        with pytest.raises((UnavailableError, ConfigurationError)):
            build_through(proxy=broken)


def test_anonymous_sends_no_login_even_with_a_netrc(build_through, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text(f"machine localhost login me password {SECRET}")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert build_through(lambda request: "Authorization" not in request.headers or request.answer(400)) == 20


def test_basic_and_an_error_page_that_echoes_it(build_through):
    expected = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()

    def admit(request):
        return request.headers["Authorization"] == expected or request.answer(401)

    assert build_through(admit, login="me", password=SECRET) == 20
    with pytest.raises(UnavailableError):
        build_through(lambda request: request.answer(502, f"<p>{SECRET}".encode()), login="me", password=SECRET)


def test_a_password_changed_in_the_middle_of_a_build_is_tried_once_per_task(hook, sim, connect):
    sim.login = ("me", SECRET)
    connect(login="me", password=SECRET)
    (whole,) = plan(hook.get_conn(), pump_weather(), 1)
    sim.login = ("me", "another")
    sim.reset_stats()
    with pytest.raises(LoginRefusedError):
        write_slice(hook.get_conn(), whole)
    assert sim.stats.requests == 1


def test_scheduled_runs_leave_a_refused_password_alone_for_an_hour(both_stores, sim, connect, travel):
    def tries(run_id="scheduled__1"):
        sim.reset_stats()
        with pytest.raises(AirflowFailException, match="login was refused"):
            dag_run(run_id)()
        return sim.stats.requests

    sim.login = ("me", SECRET)
    connect(login="me", password="wrong")
    assert [tries(), tries(), tries("manual__1")] == [1, 0, 1]
    travel(minutes=59)
    assert tries() == 0
    travel(minutes=2)
    assert [tries(), tries()] == [1, 0]
    connect(login="me", password="the new one")
    assert [tries(), tries()] == [1, 0]
    sim.login = ("me", "the new one")  # as when the account is unlocked
    assert [dag_run(run_id)() for run_id in ("manual__2", "scheduled__2")] == [20, 20]


class TokenService:
    def __init__(self, expires_in=3600, uses=10**6, elsewhere=False):
        self.expires_in, self.uses, self.elsewhere = expires_in, uses, elsewhere
        self.left, self.asked = {}, 0

    def __call__(self, request):
        if request.path.endswith("openid-configuration"):
            host = request.headers["Host"].replace("localhost", "127.0.0.1" if self.elsewhere else "localhost")
            return request.answer(200, json.dumps({"token_endpoint": f"https://{host}/token"}).encode())
        if request.path == "/token":
            self.asked += 1
            wanted = {"grant_type": "client_credentials", "scope": "system", "client_id": "me", "client_secret": SECRET}
            if parse_qs(request.body.decode()) != {name: [value] for name, value in wanted.items()}:
                return request.answer(400, request.body)
            self.left[f"Bearer {(token := f'{SECRET}-{self.asked}')}"] = self.uses if self.asked == 1 else 10**6
            return request.answer(200, json.dumps({"access_token": token, "expires_in": self.expires_in}).encode())
        header = request.headers["Authorization"]
        self.left[header] = self.left.get(header, 0) - 1
        return self.left[header] >= 0 or request.answer(401)


@pytest.mark.parametrize(("service", "refreshes"), [({}, False), ({"expires_in": 0}, True), ({"uses": 8}, True)])
def test_bearer_tokens_are_shared_and_refreshed_when_they_expire_or_are_refused(build_through, service, refreshes):
    tokens = TokenService(**service)
    assert build_through(tokens, auth="Bearer", login="me", password=SECRET) == 20
    assert (tokens.asked > 1) == refreshes


def test_a_wrong_client_secret_is_tried_once(build_through):
    tokens = TokenService()
    with pytest.raises(LoginRefusedError):
        build_through(tokens, auth="bearer", login="other", password=SECRET)
    assert tokens.asked == 1


def test_the_client_secret_goes_to_another_origin_only_if_the_connection_names_it(build_through):
    tokens = TokenService(elsewhere=True)
    with pytest.raises(ConfigurationError, match="token_url"):
        build_through(tokens, auth="bearer", login="me", password=SECRET)
    assert tokens.asked == 0


def test_ntlm(build_through, monkeypatch, tmp_path):
    (tmp_path / "users").write_text(f"PLANT:me:{SECRET}")
    monkeypatch.setenv("NTLM_USER_FILE", str(tmp_path / "users"))
    refusals = []

    def admit(request):  # one handler serves one connection, which is what NTLM logs in
        if not (token := request.headers["Authorization"]):
            return getattr(request, "known", False) or request.answer(401, WWW_Authenticate="NTLM")
        request.context = getattr(request, "context", None) or spnego.server(
            protocol="ntlm", options=spnego.NegotiateOptions.use_ntlm
        )
        try:
            challenge = request.context.step(base64.b64decode(token.split()[1]))
        except spnego.exceptions.SpnegoError:
            refusals.append(token)
            return request.answer(401, WWW_Authenticate="NTLM")
        request.known = request.context.complete
        return request.known or request.answer(401, WWW_Authenticate=f"NTLM {base64.b64encode(challenge).decode()}")

    assert build_through(admit, auth="ntlm", login=r"PLANT\me", password=SECRET) == 20
    with pytest.raises(LoginRefusedError):
        build_through(admit, auth="ntlm", login=r"PLANT\me", password=f"not {SECRET}")
    assert len(refusals) == 1


@pytest.fixture
def realm(tmp_path, monkeypatch):
    """A MIT KDC that knows the user 'me' and the service on localhost. Gives the folder with their keytabs."""
    if not find_spec("requests_gssapi"):
        unavailable("requests-gssapi")
    kdc, util, admin = (program(name, "/usr/sbin") for name in ("krb5kdc", "kdb5_util", "kadmin.local"))
    address = f"127.0.0.1:{(port := free_port())}"
    (tmp_path / "krb5.conf").write_text(
        "[libdefaults]\nforwardable = true\n"
        "default_realm = PLANT.TEST\ndns_lookup_kdc = false\ndns_canonicalize_hostname = false\n"
        f'qualify_shortname = ""\nrdns = false\n[kdcdefaults]\nkdc_listen = {address}\nkdc_tcp_listen = {address}\n'
        f"[realms]\nPLANT.TEST = {{\nkdc = {address}\n"
        f"database_name = {tmp_path}/db\nkey_stash_file = {tmp_path}/stash\n}}\n"
    )
    files = {"CONFIG": "krb5.conf", "KDC_PROFILE": "krb5.conf", "KTNAME": "HTTP.keytab"}
    for name, file in files.items():
        monkeypatch.setenv(f"KRB5_{name}", str(tmp_path / file))
    monkeypatch.setenv("KRB5CCNAME", str(tmp_path / "tickets"))
    monkeypatch.setenv("KRB5RCACHEDIR", str(tmp_path))
    subprocess.run([util, "create", "-s", "-P", os.urandom(8).hex()], check=True, capture_output=True)
    for name in ("me", "HTTP/localhost"):
        keytab = tmp_path / f"{name.partition('/')[0]}.keytab"
        for query in (f"addprinc -pw {SECRET} +requires_preauth {name}", f"ktadd -norandkey -k {keytab} {name}"):
            subprocess.run([admin, "-p", "root", "-q", query], check=True, capture_output=True)
    with serving([kdc, "-n"], port):
        yield tmp_path


def test_kerberos_with_a_password_a_keytab_or_a_ticket(build_through, realm):
    import gssapi

    forwarded = set()

    def admit(request):
        context = gssapi.SecurityContext(usage="accept")
        context.step(base64.b64decode(request.headers["Authorization"].removeprefix("Negotiate ")))
        forwarded.add(context.delegated_creds is not None)
        return str(context.initiator_name) == "me@PLANT.TEST" or request.answer(401)

    assert build_through(admit, auth="kerberos", login="me", password=SECRET) == 20
    assert build_through(admit, auth="kerberos", login="me", keytab=str(realm / "me.keytab")) == 20
    for settings in ({"login": "me", "password": f"not {SECRET}"}, {}):
        with pytest.raises(LoginRefusedError, match="Kerberos gave no ticket"):
            build_through(admit, auth="kerberos", **settings)
    subprocess.run([program("kinit"), "-kt", realm / "me.keytab", "me"], check=True)
    assert build_through(admit, auth="kerberos") == 20
    assert forwarded == {False}
    for settings in ({}, {"login": "me", "password": SECRET}, {"login": "me", "keytab": str(realm / "me.keytab")}):
        forwarded.clear()
        assert build_through(admit, auth="kerberos", delegate=True, **settings) == 20
        assert forwarded == {True}
