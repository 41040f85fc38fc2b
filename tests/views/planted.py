"""Django answers requests with a template, one of whose filters is slow."""

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.template import Context, Engine, Library
from django.urls import path

register = Library()


@register.filter
def checksum(seed):
    for i in range(20000):
        seed = (seed * 31 + i * i + (seed >> 3)) % 1000003  # HOT
    return seed


def order(request):
    return HttpResponse(page.render(Context({"items": range(10)})))


urlpatterns = [path("order", order)]
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["shop"], SECRET_KEY="none")
application = get_wsgi_application()
engine = Engine(builtins=[__name__])
page = engine.from_string("{% for item in items %}<li>{{ item|checksum }}{% endfor %}")
request = {"REQUEST_METHOD": "GET", "PATH_INFO": "/order", "HTTP_HOST": "shop", "wsgi.input": None}
for _ in range(30):
    assert b"<li>" in b"".join(application(dict(request), lambda status, headers: None))
