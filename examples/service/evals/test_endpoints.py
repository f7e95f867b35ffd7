"""Rules for each endpoint's answer, on six model-written tickets."""

import re

import pytest

TICKETS = {
    "printer": "The printer jams on every page. I opened the tray. I restarted it. Call me on 5550101.",
    "login": "My login fails since Monday. I reset the password. I tried another browser. My number is 5550102.",
    "invoice": "The March invoice is missing. I searched my mail. I checked the portal. Ring 5550103.",
    "screen": "The second screen stays black. I swapped the cable. I updated the driver. Text 5550104.",
    "badge": "My badge opens no door. I tried the side entrance. I asked at reception. I am on 5550105.",
    "vpn": "The VPN drops every hour. I changed networks. I reinstalled the client. Reach me at 5550106.",
}
each_ticket = pytest.mark.parametrize("text", TICKETS.values(), ids=TICKETS)


def answer(service, endpoint, text):
    reply = service.post(endpoint, json={"text": text}).raise_for_status().json()
    print(reply)  # What a test prints is its output in the report.
    return reply


@each_ticket
def test_title_is_one_short_line(service, text):
    title = answer(service, "/title", text)
    assert "\n" not in title and len(title) <= 60, "The title is too long."


@each_ticket
def test_steps_are_a_list(service, text):
    lines = answer(service, "/steps", text).splitlines()
    assert lines and all(line.startswith("- ") for line in lines), "Some line is no list item."


@pytest.mark.privacy
@each_ticket
def test_redact_leaves_no_phone_number(service, text):
    assert not re.search(r"\d{7}", answer(service, "/redact", text)), "A phone number is left."
