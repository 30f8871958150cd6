"""usage: send.py TAG HOST PORT. A HOST of unix:///path names a socket."""
import sys

from fluent import sender

tag, host, port = sys.argv[1:]
logger = sender.FluentSender(tag, host=host, port=int(port), nanosecond_precision=True)
for n in range(500):
    if not logger.emit(None, {"n": n, "city": "東京"}):
        raise logger.last_error
logger.close()
