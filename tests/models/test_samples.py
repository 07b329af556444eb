import random
import zipfile

import numpy as np
import polars as pl
import pytest

import oddwire
from oddwire import OddwireError, OddwireWarning
from oddwire.api.sample_inputs import Samples, to_learn_from
from oddwire.models.model import fingerprints
from oddwire.models.samples.encoding import counts_of
from oddwire.synthetic.traffic import Traffic

pytestmark = pytest.mark.filterwarnings("ignore::oddwire.ChangeWarning")
FEW_TREES = {"trees": 20}
EXPLOIT = b"GET /x.ida?" + bytes(range(128, 256)) * 2 + b" HTTP/1.0\r\nHost: %s\r\n\r\n"


def traces(label, count, seed=0):
    """Each program strings together routines of its own."""
    own, rng = random.Random(label), random.Random(f"{label}{seed}")
    routines = [[str(own.randrange(40)) for _ in range(5)] for _ in range(8)]
    calls = [
        [call for routine in rng.choices(routines, k=rng.randint(6, 14)) for call in routine] for _ in range(count)
    ]
    return pl.DataFrame({"label": label, "content": pl.Series(calls)})


def request(rng):
    page = rng.choice(["cart", "item", "search"])
    return f"GET /shop/{page}?id={rng.randrange(10**6)} HTTP/1.1\r\nHost: shop.example\r\n\r\n".encode()


def shopping(count, seed):
    traffic = Traffic(seed)
    for second in range(count):
        traffic.connect(
            second, f"10.0.1.{second % 20 + 1}", "10.0.0.80", 80, request(traffic.random), b"HTTP/1.1 200 OK"
        )
    return traffic


@pytest.fixture(scope="module")
def shop_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "day.pcap").write_bytes(shopping(400, 0).pcap())
    oddwire.train(folder / "day.pcap", folder / "model", kind="requests")
    return folder / "model"


def test_normal_traces_alone_keep_the_promise_and_find_another_program():
    model = oddwire.train(traces("normal", 1200).drop("label"), false_alarm_rate=0.05)
    result = oddwire.evaluate(model, pl.concat([traces("normal", 1000, 1), traces("shell", 50)]))
    assert 0.02 < result.observed_false_alarm_rate < 0.08
    assert result.recall == 1


def test_a_model_of_numbered_calls_refuses_named_ones():
    with pytest.raises(OddwireError, match="knows calls by number, and these traces give them by name"):
        oddwire.predict(oddwire.train(traces("normal", 400)), pl.DataFrame({"content": [["open", "read"]]}))


def test_a_few_new_calls_stand_out_in_a_long_trace():
    def long(count, seed, *more):
        routines, rng = traces("normal", 12)["content"].to_list(), random.Random(seed)
        runs = [[call for calls in routines for call in calls * rng.randint(1, 9)] for _ in range(count)]
        return pl.DataFrame({"content": [[*calls, *more] for calls in runs]})

    assert oddwire.predict(oddwire.train(long(200, 0)), long(20, 1, "dup2", "execve"))["alarm"].all()


def test_families_that_differ_only_in_what_they_do_first_are_told_apart():
    rng = random.Random(0)

    def family(label, count):
        loops = [["wait"] * rng.randint(3, 400) for _ in range(count)]
        return pl.DataFrame({"label": label, "content": [[*w, label[0], *w, label[1], *w] for w in loops]})

    with pytest.warns(OddwireWarning, match="only names families"):
        model = oddwire.train(pl.concat([family("ab", 60), family("ba", 60)]), settings=FEW_TREES)
    assert oddwire.predict(model, family("ba", 20))["label"].to_list() == ["ba"] * 20


def test_folders_go_through_every_command(save, tmp_path):
    rows = pl.concat([traces("normal", 200), traces("worm", 30), traces("spy", 30)])
    paths = [save(" ".join(calls), f"all/{label}/{at}") for at, (label, calls) in enumerate(rows.rows())]
    fitted = oddwire.train(tmp_path / "all", model := tmp_path / "model", settings=FEW_TREES)
    judged = oddwire.predict(model, paths[::-20])
    assert judged["sample"].to_list() == [*map(str, paths[::-20])]
    assert judged["label"].equals(rows["label"][::-20])
    assert judged.equals(oddwire.predict(fitted, paths[::-20]))
    assert oddwire.evaluate(model, tmp_path / "all", report=tmp_path / "a.html").class_accuracy > 0.97
    assert len(oddwire.calibrate(model, traces("normal", 150, 1)).calibration[0]) == 150
    with pytest.raises(OddwireError, match="fitted on most"):
        oddwire.calibrate(model, rows.filter(np.isin(fingerprints(fitted.encoding.encode(rows)), fitted.fitted_sample)))
    assert oddwire.compare(rows, ["svm", "knn"], folds=2)["macro_f1"].min() > 0.9


def test_families_need_no_normal_class_and_a_new_one_is_novel(tmp_path):
    with pytest.warns(OddwireWarning, match="only names families"):
        oddwire.train(pl.concat(traces(name, 80) for name in "abc"), model := tmp_path / "m", settings=FEW_TREES)
    test = pl.concat(traces(name, 40, 1) for name in "abcd")
    judged = oddwire.predict(model, test)
    assert judged["label"][:120].equals(test["label"][:120])
    assert judged["novel"][:120].mean() < 0.05
    assert judged["novel"][120:].all()
    assert judged["p_normal"].is_null().all()
    result = oddwire.evaluate(model, test, report=tmp_path / "a.html")
    assert (result.accuracy, result.recall, result.unseen_called_novel) == (0.75, None, 1)


def test_a_column_of_requests(save):
    rng = random.Random(0)
    urls = [request(rng).split()[1].decode() for _ in range(500)]
    model = oddwire.train(save("URL\n" + "\n".join(urls[:400])), text="url")
    test = save(
        "\n".join(["verdict,URL", *(f"Normal,{url}" for url in urls[400:]), f"Odd,{urls[0]}%27+OR+1%3D1--"]), "test"
    )
    judged = oddwire.predict(model, test)
    assert judged.select("sample", "alarm").row(-1) == (f"{test}:101", True)
    assert judged["alarm"].sum() < 6
    assert oddwire.evaluate(model, test).recall == 1


def test_a_model_holds_nothing_that_only_two_payloads_have(tmp_path):
    rng, secret = random.Random(0), b"\xf1the launch code is 4711\xf2"
    contents = [request(rng) + secret * (number < 2) for number in range(400)]
    model = oddwire.train(pl.DataFrame({"content": contents}), tmp_path / "model", calibration_share=0.01, seed=1)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert not any(text in archive.read(name) for name in archive.namelist() for text in (b"launch", b"shop"))
    probe, longest = model.encoding.encode(pl.DataFrame({"content": [secret]})), model.scorer.scorer.parts[-1]
    assert not np.isin(counts_of(probe, longest.size).indices, longest.columns).any()
    with pytest.raises(OddwireError, match="would keep the payloads"):
        oddwire.train(pl.DataFrame({"content": contents, "label": ["normal", "odd"] * 200}), model="knn")


def test_a_much_repeated_request_is_normal_and_hides_no_attack():
    rng, staple = random.Random(0), b"OPTIONS * HEALTH-CHECK/9 with words that no other request has"
    model = oddwire.train(pl.DataFrame({"content": [request(rng) for _ in range(400)] + [staple] * 100}))
    judged = oddwire.predict(model, pl.DataFrame({"content": [staple, request(rng).replace(b"=", b"='--<>")]}))
    assert judged["alarm"].to_list() == [False, True]


@pytest.mark.parametrize(
    "text", ["a,b,label\n1,2,normal\n3,4,x\n", "1,2,0\n3,4,1\n1,2,0\n", "a\n1\n1\n", "1\t0\n3\t1\n1\t0\n"]
)
def test_a_folder_of_tables_stays_one(save, tmp_path, text):
    for number in range(6):
        save(text, f"{number % 2}/{number}.csv")
    assert not isinstance(to_learn_from(tmp_path, None, (), None), Samples)


@pytest.mark.parametrize("relayed", [True, False])
def test_a_scan_tells_a_payload_that_spreads_from_one_that_is_sent_around(shop_model, save, relayed):
    traffic = shopping(100, 1)
    for host in range(2, 32):
        sender, target = f"10.0.2.{host // 2}" if relayed else f"10.0.3.{host // 2}", f"10.0.2.{host}"
        traffic.connect(10 * host, sender, target, 80, EXPLOIT % target.encode())
        traffic.connect(10 * host, "10.0.4.1", "10.0.0.22", 22, b"SSH-2.0-other %d" % host)
    result = oddwire.scan(save(traffic.pcap()), model=shop_model)
    worms = [each for each in result.alerts if each.kind == "worm"]
    assert [(each.port, each.target_count >= 20) for each in worms] == [(80, True)] * relayed
    assert not any(each.source == "10.0.4.1" and each.kind == "anomaly" for each in result)
    assert "x.ida" not in oddwire.export(result, "json")


def test_a_scan_says_when_the_model_had_nothing_to_judge(shop_model, save):
    (traffic := Traffic()).connect(0, "10.0.0.1", "10.0.0.2", 22)
    with pytest.warns(OddwireWarning, match="judged nothing"):
        oddwire.scan(save(traffic.pcap()), model=shop_model)
