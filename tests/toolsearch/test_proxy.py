"""The proxy and the provider are one server of ours, on loopback."""

TOOLS = [{"name": "send_invoice", "description": "Ask for money."}]


def test_a_daemon_started_by_hand_uses_its_starters_proxy(daemons, server, tmp_path):
    tunnels = []

    class Proxy(server.RequestHandlerClass):
        def do_CONNECT(self):
            tunnels.append(self.path)
            self.send_error(403)

    server.RequestHandlerClass = Proxy
    env = {"HTTPS_PROXY": server.url, "https_proxy": server.url, "NO_PROXY": "", "no_proxy": ""}
    daemon = daemons.start(tmp_path, env=env, indexed=False)
    # A spelling of 127.0.0.1 that does not count as local.
    address = f"127.1:{server.server_port}"
    embeddings = {"provider": "openai", "base_url": f"https://{address}/v1"}
    result = daemon.call("tool_search", query="money", tools=TOOLS, embeddings=embeddings)
    assert tunnels == [address]
    assert "ProxyError" in result["reason"]
