"""A Django site with a slow query on one page, and a lock convoy on the other."""

import threading
import time

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import HttpResponse
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__,
    SECRET_KEY="test",
    ALLOWED_HOSTS=["*"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    MIDDLEWARE=["django.middleware.common.CommonMiddleware"],
)
audit_lock = threading.Lock()


def monthly_report(request):
    with connection.cursor() as cursor:
        connection.connection.create_function("pause", 1, time.sleep)
        cursor.execute("SELECT pause(0.1)")
    return HttpResponse("done")


def write_audit(request):
    with audit_lock:
        time.sleep(0.02)
    return HttpResponse("done")


urlpatterns = [path("report", monthly_report), path("audit", write_audit)]
application = get_wsgi_application()
