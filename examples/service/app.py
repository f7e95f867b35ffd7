"""A help desk's three endpoints. Each sends a ticket to the model with a prompt of its own."""

import os
from pathlib import Path

import httpx
from fastapi import FastAPI
from pydantic import BaseModel

PROMPTS = Path(__file__).with_name("prompts")

app = FastAPI()
model = httpx.Client(
    base_url=os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    headers={"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"},
    timeout=60,
)


class Ticket(BaseModel):
    text: str


def ask(prompt: str, ticket: Ticket) -> str:
    system = (PROMPTS / prompt).read_text()
    messages = [{"role": "system", "content": system}, {"role": "user", "content": ticket.text}]
    reply = model.post("/chat/completions", json={"model": "gpt-4o-mini", "messages": messages})
    return reply.raise_for_status().json()["choices"][0]["message"]["content"]


@app.post("/title")
def title(ticket: Ticket) -> str:
    return ask("title.md", ticket)


@app.post("/steps")
def steps(ticket: Ticket) -> str:
    return ask("steps.md", ticket)


@app.post("/redact")
def redact(ticket: Ticket) -> str:
    return ask("redact.md", ticket)
