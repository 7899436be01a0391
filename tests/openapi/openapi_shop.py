"""A FastAPI server that says what it understood. FastAPI refuses a request that does not fit."""

import json
from typing import Annotated, Literal

from fastapi import Body, Cookie, FastAPI, Form, Header, HTTPException, Query, Request, UploadFile
from pydantic import BaseModel

app = FastAPI(generate_unique_id_function=lambda route: route.name)


class Pet(BaseModel):
    name: str
    kind: Literal["cat", "dog"] = "dog"
    owner: str | None = "nobody"
    young: list["Pet"] = []


@app.get("/pets/{id}/{label}")
def find(
    id: int,
    label: str,
    tags: Annotated[list[str], Query()],
    alive: bool,
    x_trace: Annotated[str, Header()],
    session: Annotated[str, Cookie()],
    select: float | None = None,
):
    return [id, label, tags, alive, x_trace, session, select]


def styled(name, place, style, kind):
    schema = {"type": kind, "items": {"type": "integer"}} if kind == "array" else {"type": kind}
    explode = style == "deepObject"
    return {"name": name, "in": place, "style": style, "explode": explode, "schema": schema}


STYLED = [
    styled("simple", "path", "simple", "array"),
    styled("label", "path", "label", "array"),
    styled("matrix", "path", "matrix", "array"),
    styled("commas", "query", "form", "array"),
    styled("spaces", "query", "spaceDelimited", "array"),
    styled("pipes", "query", "pipeDelimited", "array"),
    styled("deep", "query", "deepObject", "object"),
    {"name": "json", "in": "query", "content": {"application/json": {"schema": {}}}},
]


# FastAPI reads none of these styles itself.
@app.get("/styles/{simple}/{label}/{matrix}", openapi_extra={"parameters": STYLED})
def styles(request: Request):
    given = {**request.path_params, **request.query_params}

    def numbers(name, by, prefix=""):
        assert given[name].startswith(prefix)
        return [int(it) for it in given[name].removeprefix(prefix).split(by)]

    return {
        "simple": numbers("simple", ","),
        "label": numbers("label", ",", "."),
        "matrix": numbers("matrix", ",", ";matrix="),
        "commas": numbers("commas", ","),
        "spaces": numbers("spaces", " "),
        "pipes": numbers("pipes", "|"),
        "deep": {key[5:-1]: value for key, value in given.items() if key.startswith("deep[")},
        "json": json.loads(given["json"]),
    }


@app.post("/pets")
def create(pet: Pet):
    return pet.model_dump(exclude_unset=True)


@app.patch("/pets")
def change(patch: Annotated[dict, Body(media_type="application/merge-patch+json")]):
    return patch


@app.post("/login")
def login(user: Annotated[str, Form()], roles: Annotated[list[str], Form()]):
    return [user, roles]


@app.post("/photos")
async def upload(
    title: Annotated[str, Form()], photos: list[UploadFile], note: UploadFile | None = None
):
    files = [*photos, note] if note else photos
    return [title, [[it.filename, it.content_type, (await it.read()).hex()] for it in files]]


@app.put("/notes")
def note(text: Annotated[str, Body(media_type="text/plain")]):
    return text


@app.put("/blobs", openapi_extra={"requestBody": {"content": {"application/octet-stream": {}}}})
async def store(request: Request):
    return (await request.body()).hex()


@app.delete("/pets/{id}")
def remove(id: int):
    raise HTTPException(404, f"no pet {id}")
