"""A server on the loopback interface that answers as the web, S3, Google Cloud Storage and Azure do."""

import base64
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

SECRET = "c2VjcmV0LXRoYXQtaXMtbWFkZS11cA=="
_MODIFIED = "Mon, 01 Jan 2024 00:00:00 GMT"
_KEYS_IN_A_PAGE = 3


def _tag(content):
    return f'"{zlib.crc32(content):x}"'


class Server(ThreadingHTTPServer):
    """`files` maps each key of the one bucket to its bytes. The other attributes make it misbehave."""

    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.root = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.files, self.uploads, self.requests, self.sent = {}, {}, [], []
        self.has_ranges = self.states_length = True
        # Given each request, it may return a status to answer with, or "cut" to send half of the body.
        self.hook = lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client may hang up at any time."""

    def url(self, scheme, key):
        return f"{self.root}/bucket/{key}" if scheme == "http" else f"{scheme}://bucket/{key}"

    def options(self, scheme):
        """Made-up credentials and this endpoint, so that a client looks nowhere else for either."""
        return {"max_retries": 1, "retry_init_backoff_ms": 1} | {
            "http": {},
            "s3": {"aws_endpoint_url": self.root, "aws_access_key_id": "key", "aws_secret_access_key": SECRET},
            "gs": {"base_url": self.root, "bearer_token": SECRET},
            "az": {"endpoint": self.root, "account_name": "account", "account_key": SECRET},
        }[scheme]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle_request(self):
        url = urlsplit(self.path)
        self.key = unquote(url.path).removeprefix("/bucket").removeprefix("/")
        self.query = {name: value for name, [value] in parse_qs(url.query, keep_blank_values=True).items()}
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers))
        self.fault = self.server.hook(self)
        if isinstance(self.fault, int):
            # Real stores also quote the request.
            quoted = escape(f"{self.path} {self.headers}")
            self.answer(f"<Error><Code>Refused</Code><Message>{quoted}</Message></Error>".encode(), self.fault)
        elif self.command not in ("GET", "HEAD"):
            self.write()
        elif self.key:
            self.read()
        else:
            self.list()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_request

    def answer(self, body=b"", status=200, **headers):
        self.send_response(status)
        length = {"Content_Length": len(body)} if self.server.states_length else {"Connection": "close"}
        for name, value in (length | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.fault == "cut":
            body, self.close_connection = body[: len(body) // 2], True
        if self.command != "HEAD":
            self.server.sent.append(len(body))
            self.wfile.write(body)

    def read(self):
        content = self.server.files.get(self.key)
        if content is None:
            return self.answer(status=404)
        headers = {"ETag": _tag(content), "Last_Modified": _MODIFIED}
        if not (self.server.has_ranges and "Range" in self.headers):
            return self.answer(content, **headers)
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        if first >= len(content):
            return self.answer(status=416)
        span = f"bytes {first}-{min(last, len(content) - 1)}/{len(content)}"
        return self.answer(content[first : last + 1], 206, Content_Range=span, **headers)

    def list(self):
        is_azure, files = "restype" in self.query, self.server.files
        keys = sorted(key for key in files if key.startswith(self.query.get("prefix", "")))
        start = int(self.query.get("marker" if is_azure else "continuation-token", 0))
        end = start + _KEYS_IN_A_PAGE
        if is_azure:
            page, more = "<EnumerationResults><Blobs>{}</Blobs>{}</EnumerationResults>", "NextMarker"
            entry = f"<Blob><Name>{{}}</Name><Properties><Last-Modified>{_MODIFIED}</Last-Modified><Etag>{{}}</Etag>"
            entry += "<Content-Length>{}</Content-Length><Content-Type>text/plain</Content-Type></Properties></Blob>"
        else:
            page, more = "<ListBucketResult>{}{}</ListBucketResult>", "NextContinuationToken"
            entry = "<Contents><Key>{}</Key><LastModified>2024-01-01T00:00:00.250Z</LastModified><ETag>{}</ETag>"
            entry += "<Size>{}</Size></Contents>"
        entries = (entry.format(escape(key), _tag(files[key]).strip('"'), len(files[key])) for key in keys[start:end])
        self.answer(page.format("".join(entries), f"<{more}>{end}</{more}>" * (end < len(keys))).encode())

    def write(self):
        files, uploads, body = self.server.files, self.server.uploads, b""
        if "uploads" in self.query:
            uploads[self.key], body = {}, b"<Result><UploadId>1</UploadId></Result>"
        elif "partNumber" in self.query:
            uploads[self.key][int(self.query["partNumber"])] = self.body
        elif "blockid" in self.query:
            uploads.setdefault(self.key, {})[self.query["blockid"]] = self.body
        elif self.command == "DELETE":
            del uploads[self.key]
        elif self.command == "POST":
            files[self.key] = b"".join(part for _, part in sorted(uploads.pop(self.key).items()))
            body = b"<Result><ETag>whole</ETag></Result>"
        elif self.query.get("comp") == "blocklist":
            blocks = sorted(uploads.pop(self.key).items(), key=lambda block: self.body.index(block[0].encode()))
            files[self.key] = b"".join(block for _, block in blocks)
        else:
            files[self.key] = self.body
        self.answer(body, ETag=_tag(self.body))


def basic_login(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
