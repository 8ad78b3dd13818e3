#!/usr/bin/env bash
# Django admin and Django REST framework as a test target: CSRF-protected form
# login with a session cookie, 302 to login, token and basic auth, OpenAPI 3.
# The admin is stock; the API is one stock ModelViewSet wired up below.
# Alice's object is her user record; `open` grants bob auth.view_user.
# Needs python3 (with venv), curl and ps.
APP=django
PINS='Django==5.2.20 djangorestframework==3.18.3 drf-spectacular==0.30.0'
# shellcheck source=tests/apps/common.sh
. "$(dirname "$0")/common.sh"

do_install() {
  python3 -m venv --clear "$PREFIX"
  # shellcheck disable=SC2086
  "$PREFIX/bin/pip" install -q --disable-pip-version-check $PINS
}

django_env() { export PYTHONPATH=$STATE DJANGO_SETTINGS_MODULE=site_settings; }

do_start() {
  cat >"$STATE/site_settings.py" <<PY
import os
SECRET_KEY = "$(secret)"
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ROOT_URLCONF = "site_urls"
STATIC_URL = "/static/"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3",
                         "NAME": os.path.join(os.path.dirname(__file__), "db.sqlite3")}}
INSTALLED_APPS = ["django.contrib." + a for a in "admin auth contenttypes sessions messages staticfiles".split()]
INSTALLED_APPS += ["rest_framework", "rest_framework.authtoken", "drf_spectacular"]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
              "OPTIONS": {"context_processors": [
                  "django.template.context_processors.request",
                  "django.contrib.auth.context_processors.auth",
                  "django.contrib.messages.context_processors.messages"]}}]
REST_FRAMEWORK = {
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication." + c + "Authentication"
                                       for c in ("Session", "Basic", "Token")],
}
PY
  cat >"$STATE/site_urls.py" <<'PY'
from django.contrib import admin
from django.contrib.auth.models import User
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView
from rest_framework import permissions, routers, serializers, viewsets
from rest_framework.authtoken.views import obtain_auth_token

class ViewPermissions(permissions.DjangoModelPermissions):
    perms_map = {**permissions.DjangoModelPermissions.perms_map,
                 **dict.fromkeys(["GET", "HEAD"], ["%(app_label)s.view_%(model_name)s"])}

class UserSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "username", "last_name"]

class Users(viewsets.ModelViewSet):
    queryset = User.objects.order_by("id")
    serializer_class = UserSerializer
    permission_classes = [ViewPermissions]

router = routers.SimpleRouter()
router.register("users", Users)
urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/", include(router.urls)),
    path("api/token/", obtain_auth_token),
    path("api/schema/", SpectacularAPIView.as_view()),
]
PY
  django_env
  cd "$STATE"
  "$PREFIX/bin/python" - "$MARKER" >>"$STATE/env" <<'PY'
import secrets, sys, django
django.setup()
from django.core.management import call_command
from django.contrib.auth.models import Permission, User
from rest_framework.authtoken.models import Token
call_command("migrate", verbosity=0)
for name in ("admin", "alice", "bob"):
    password = secrets.token_hex(20)
    user = User.objects.create_user(name, password=password, is_staff=True, is_superuser=name == "admin",
                                    last_name=sys.argv[1] if name == "alice" else "")
    if name == "alice":
        user.user_permissions.add(Permission.objects.get(codename="view_user"))
    token = Token.objects.create(user=user).key
    for key, value in dict(USER=name, PASSWORD=password, TOKEN=token, ID=user.pk).items():
        print(f"export {name.upper()}_{key}={value}")
PY
  load_env
  emit OBJECT_PATH "/api/users/$ALICE_ID/" PAGE_PATH "/admin/auth/user/$ALICE_ID/change/"
  launch "$PREFIX/bin/python" -m django runserver --noreload "127.0.0.1:$PORT"
  wait_ready "$BASE/admin/login/"
  http -o "$STATE/openapi.yaml" "$BASE/api/schema/"
}

bob_permission() {
  django_env
  "$PREFIX/bin/python" - "$1" <<'PY'
import sys, django
django.setup()
from django.contrib.auth.models import Permission, User
change = getattr(User.objects.get(username="bob").user_permissions, sys.argv[1])
change(Permission.objects.get(codename="view_user"))
PY
}
do_open() { bob_permission add; }
do_close() { bob_permission remove; }

main "$@"
