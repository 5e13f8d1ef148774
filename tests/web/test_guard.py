import httpx
import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from serving import serving

from gunspot.base.errors import GunspotError
from gunspot.web.server import Server, create_app


@pytest.fixture(scope="module")
def site():
    app, posts = create_app({"/detect": 100}), []
    app.get("/")(lambda: "secret")
    app.post("/")(lambda: posts.append(1))
    with serving(lambda stop: app) as url, httpx.Client(base_url=url, trust_env=False) as client:
        yield client, posts


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "[::1]", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.example:80", "Origin": "http://127.0.0.1.example:80"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:10"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, 403),
    ],
)
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_only_own_pages_and_programs_get_in(site, method, headers, status):
    response = site[0].request(method, "/", headers=headers)
    assert response.status_code == status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_another_site_may_link_but_not_submit(site):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert site[0].get("/", headers=headers).status_code == 200
    assert site[0].post("/", headers=headers).status_code == 403


def test_bodies_are_bounded(site):
    assert site[0].post("/detect", content=bytes(101)).status_code == 413
    assert site[0].post("/", content=bytes(2**20 + 1)).status_code == 413
    assert site[0].post("/", content=iter([b"x"])).status_code == 411


def test_a_page_on_another_port_can_neither_read_nor_post(site, page):
    client, posts = site
    other = FastAPI()
    other.get("/")(lambda: HTMLResponse("<p>Another site</p>"))
    posts.clear()
    with serving(lambda stop: other) as url:
        page.goto(url)
        read = page.evaluate(
            """async (url) => {
                await fetch(url, {method: "POST", mode: "no-cors", body: "x"}).catch(() => {});
                return fetch(url).then((response) => response.text(), () => "refused");
            }""",
            str(client.base_url),
        )
    assert (read, posts) == ("refused", [])


def test_a_busy_port_is_named():
    with Server() as server:
        url = httpx.URL(server.url)
        assert url.host == "127.0.0.1"
        with pytest.raises(GunspotError, match=f"Port {url.port} cannot be used"):
            Server(url.port)
