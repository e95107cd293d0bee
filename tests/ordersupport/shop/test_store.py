"""data/orders.json is edited by hand."""

import json
import shutil
from datetime import date

import pytest

from ordersupport.shop.store import Store
from ordersupport.storage.folders import data_folder
from ordersupport.storage.jsonfile import BadFile


def load_with(folder, **changes):
    shop = json.loads((data_folder() / "orders.json").read_bytes())
    shop["orders"][0] |= changes
    (folder / "orders.json").write_text(json.dumps(shop), encoding="utf-8-sig")
    shutil.copy(data_folder() / "policies.json", folder)
    return Store.load(folder)


def test_case_spaces_and_slashes_change_nothing(tmp_path):
    store = load_with(
        tmp_path,
        orderId=1042,
        customerId="C-100 ",
        status=" shipped",
        expectedDelivery="2026/10/27",
    )
    assert store == Store.load()
    assert store.orders["1042"].expected_delivery == date(2026, 10, 27)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"expectedDelivery": "03/11/2026"}, "orders.0.expectedDelivery.*year-month-day"),
        ({"expectedDelivery": 0}, "year-month-day"),
        ({"status": "lost"}, "orders.0.status.*PROCESSING"),
        ({"customerId": "C100"}, "'C100', who is not in `customers`"),
        ({"orderId": "1043"}, "1043 twice"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, change, message):
    with pytest.raises(BadFile, match=message):
        load_with(tmp_path, **change)
