"""The FastAPI application: the listener routes, the HTTP API and the two Gradio apps, behind shared middleware."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware import Middleware

from sikia.listening.studies.management import list_studies
from sikia.ui.routes.listener import create_listener_page_routes, create_listener_router
from sikia.ui.server.auth import OrganiserAuthMiddleware
from sikia.ui.server.context import AppContext
from sikia.ui.server.error_handlers import add_error_handlers
from sikia.ui.server.middleware import (
    ApiCorsMiddleware,
    BodyLimitMiddleware,
    GradioDenyListMiddleware,
    PathPrefixMiddleware,
    SecurityHeadersMiddleware,
)
from sikia.ui.server.templating import STATIC_DIRECTORY


def create_app(context: AppContext, *, listen_only: bool = False) -> FastAPI:
    """Create the application. With `listen_only`, it serves only listening tests, and Gradio is not imported."""
    outermost_first = [
        Middleware(PathPrefixMiddleware, path_prefix=context.path_prefix),
        Middleware(SecurityHeadersMiddleware),
        Middleware(ApiCorsMiddleware, allowed_origins=context.config.allowed_origins),
        Middleware(OrganiserAuthMiddleware, context=context),
        Middleware(GradioDenyListMiddleware),
        Middleware(BodyLimitMiddleware),
    ]
    app = FastAPI(openapi_url=None, redirect_slashes=False, middleware=outermost_first)
    add_error_handlers(app)
    app.router.routes += create_listener_page_routes(context)
    app.include_router(create_listener_router(context))
    app.mount("/-/static", StaticFiles(directory=STATIC_DIRECTORY))

    @app.get("/health")
    def get_health() -> dict[str, str | int]:
        list_studies(context.database)  # An unreadable database raises StorageError, which gives 503.
        scheduler = context.scheduler
        speech_task_count = scheduler.speech.task_count + scheduler.accelerator.task_count
        return {"status": "ok", "speech": speech_task_count, "scorings": scheduler.scoring.task_count}

    if not listen_only:
        from sikia.ui.api.router import mount_api
        from sikia.ui.gradio_apps import mount_organiser_app, mount_public_app
        from sikia.ui.routes.manual import create_manual_router
        from sikia.ui.routes.organiser import create_organiser_router

        mount_api(app, context)
        app.include_router(create_manual_router(context.path_prefix))
        app.include_router(create_organiser_router(context))
        mount_organiser_app(app, context)
        mount_public_app(app, context)  # Last, because a mount at "/" matches every path.
    return app
