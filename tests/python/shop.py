"""A Django site of one page, which renders a template."""

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.template import Context, Engine
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__,
    SECRET_KEY="test",
    ALLOWED_HOSTS=["*"],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
    ],
)
PAGE = Engine().from_string(
    "{% for item in items %}{% if item.price %}"
    "<p>{{ item.name|title }}: {{ item.price|floatformat:2 }}</p>"
    "{% endif %}{% endfor %}"
)


def catalogue(request):
    items = [{"name": f"item {number}", "price": number * 1.5} for number in range(50)]
    return HttpResponse(PAGE.render(Context({"items": items})))


urlpatterns = [path("", catalogue)]
application = get_wsgi_application()
