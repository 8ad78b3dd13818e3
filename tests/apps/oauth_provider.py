"""django-oauth-toolkit as a test target, with tokens that expire within seconds.

Usage: oauth_provider.py DATABASE serve PORT | oauth_provider.py DATABASE revoke CLIENT_ID
The secrets come from the environment: CLIENT_SECRET, ANN_PASSWORD, BOB_PASSWORD, ANN_MARKER and BOB_REFRESH_TOKEN.
"""

import os
import sys
import time
from datetime import UTC, datetime

import django
from django.conf import settings
from django.core.management import call_command
from django.http import HttpRequest, HttpResponse
from django.urls import include, path

TOKEN_LIFETIME_SECONDS = 3
SECONDS_PER_ANSWER = 0.1

urlpatterns: list[object] = []


def configure(database: str) -> None:
    settings.configure(
        SECRET_KEY=os.urandom(20).hex(),
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        INSTALLED_APPS=[
            *(f"django.contrib.{name}" for name in ["admin", "auth", "contenttypes", "messages", "sessions"]),
            "oauth2_provider",
        ],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
        STATIC_URL="/static/",
        # Of the admin, only its login page is used.
        SILENCED_SYSTEM_CHECKS=["admin.E402", "admin.E404", "admin.E409", "admin.W411"],
        DATABASES={
            "default": {
                "ENGINE": "django.db.backends.sqlite3",
                "NAME": database,
                "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30},
            }
        },
        # The default hasher would spend a good part of a token's life on issuing it.
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        OAUTH2_PROVIDER={
            "ACCESS_TOKEN_EXPIRE_SECONDS": lambda request: 600 if request.code else TOKEN_LIFETIME_SECONDS,
            "ROTATE_REFRESH_TOKEN": True,
            "PKCE_REQUIRED": False,
        },
    )
    django.setup()


def note(request: HttpRequest, number: int | None = None) -> HttpResponse:
    """Notes are ann's; with no number, any valid token is served."""
    from oauth2_provider.oauth2_backends import get_oauthlib_core

    is_valid, verified = get_oauthlib_core().verify_request(request, scopes=["read"])
    time.sleep(SECONDS_PER_ANSWER)
    if not is_valid:
        return HttpResponse(status=401)
    if number is None:
        return HttpResponse()
    is_owner = verified.user is not None and verified.user.username == "ann"
    return HttpResponse(os.environ["ANN_MARKER"]) if is_owner else HttpResponse(status=404)


def seed() -> None:
    from django.contrib.auth.models import User
    from oauth2_provider.models import AccessToken, Application, RefreshToken

    secret = os.environ["CLIENT_SECRET"]
    Application.objects.create(
        client_id="reports",
        client_secret=secret,
        client_type="confidential",
        authorization_grant_type="client-credentials",
    )
    web = Application.objects.create(
        client_id="web", client_secret=secret, client_type="confidential", authorization_grant_type="password"
    )
    Application.objects.create(
        client_id="app",
        client_secret=secret,
        client_type="confidential",
        authorization_grant_type="authorization-code",
        redirect_uris="https://app.example.com/callback",
    )
    User.objects.create_user("ann", password=os.environ["ANN_PASSWORD"])
    bob = User.objects.create_user("bob", password=os.environ["BOB_PASSWORD"])
    spent = AccessToken.objects.create(user=bob, application=web, token="-", scope="read", expires=datetime.now(UTC))
    RefreshToken.objects.create(user=bob, application=web, token=os.environ["BOB_REFRESH_TOKEN"], access_token=spent)


def main(database: str, command: str, argument: str) -> None:
    configure(database)
    if command == "revoke":
        from oauth2_provider.models import Application

        Application.objects.get(client_id=argument).delete()
        return
    call_command("migrate", verbosity=0)
    seed()
    from django.contrib import admin
    from django.contrib.auth.views import LoginView

    urlpatterns.extend(
        [
            path("accounts/login/", LoginView.as_view(template_name="admin/login.html")),
            path("admin/", admin.site.urls),
            path("o/", include("oauth2_provider.urls")),
            path("api/me", note),
            path("api/notes/<int:number>", note),
        ]
    )
    call_command("runserver", "--noreload", f"127.0.0.1:{argument}")


if __name__ == "__main__":
    main(*sys.argv[1:])
