#!/usr/bin/python3
"""Usage: test/browser/page_test.py BUILD-DIRECTORY [SCREENSHOT-DIRECTORY]

Drives the page of --format=html in headless Chromium. It needs the programs that `make check`
builds, and Debian's chromium, chromium-driver and python3-selenium.
"""
import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

BUILD = Path(sys.argv[1]).resolve()
SCREENSHOTS = Path(sys.argv[2]) if len(sys.argv) > 2 else None
SPILL = BUILD / "test/programs/spill"
HOARD = BUILD / "test/programs/hoard"
EVERYTHING = ["name", "name", "name", "buffer", "record", "ring"]
HOSTILE = "</script><!--<script><img src=x onerror=alert('ran')>\"&amp;\u2028"


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        # The sandbox cannot start as root, or in most containers.
        for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1280,1000",
                     "host-resolver-rules=MAP * ~NOTFOUND", "no-proxy-server"):
            options.add_argument("--" + flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)
        self.use_scheme("light")

    def tearDown(self):
        # Script errors are logged, and so is whatever the page's policy kept it from loading.
        self.assertEqual(self.browser.get_log("browser"), [])
        if SCREENSHOTS:
            self.browser.save_screenshot(str(SCREENSHOTS / f"{self._testMethodName}.png"))

    def use_scheme(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def open(self, *arguments, subcommand="leaks", status=23, edit=None):
        page = self.directory / "report.html"
        run = subprocess.run([BUILD / "gleaner", subcommand, f"--output={page}", *arguments],
                             capture_output=True, timeout=60, check=False)
        self.assertEqual(run.returncode, status, run.stderr)
        if edit:
            text = page.read_text("utf-8")
            original = re.search('id="data">(.*?)</script>', text)[1]
            data = json.loads(original)
            edit(data)
            page.write_text(text.replace(original, json.dumps(data)), "utf-8")
        self.browser.get(page.as_uri())

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return [found.get_attribute("textContent") for found in self.all(selector)]

    def press(self, *keys):
        for key in keys:
            self.browser.switch_to.active_element.send_keys(key)

    def flame_node(self, name):
        return next(node for node in self.all("#flame button") if node.text == name)

    def listed(self):
        return self.texts("#rows .name")

    def overflows(self):
        root = "document.documentElement"
        return self.browser.execute_script(f"return {root}.scrollWidth > {root}.clientWidth")

    def test_summary_and_structure(self):
        self.open(SPILL, *EVERYTHING)
        self.assertIn("4 leaks: 1,178 bytes in 8 blocks lost", self.texts("h1")[0])
        self.assertEqual(self.texts("#amounts b")[:2], ["1.0 KiB", "116 B"])
        self.assertEqual(self.listed(), ["lose_buffer", "lose_record", "lose_ring", "lose_name"])
        self.all("#rows tr")[1].click()
        self.assertEqual(self.texts(".box .name"), ["lose_record", "new_text"])
        self.assertFalse(self.all(".loop"))
        self.all(".held .box")[0].click()
        self.assertEqual(self.texts("#stack .name"), ["new_text", "lose_record", "main"])

    def test_cycle_in_the_dark(self):
        self.open("--show=reachable", SPILL, *EVERYTHING, "keep")
        light = self.all("body")[0].value_of_css_property("background-color")
        self.use_scheme("dark")
        self.assertNotEqual(self.all("body")[0].value_of_css_property("background-color"), light)
        self.all("#rows tr")[2].click()
        self.assertTrue(self.all(".loop")[0].is_displayed())
        self.assertIn("[still reachable]", self.texts("#flame button"))

    def test_flame_is_to_scale_and_zooms(self):
        self.open(SPILL, *EVERYTHING)
        whole = self.flame_node("all").rect["width"]
        self.assertAlmostEqual(self.flame_node("lose_record").rect["width"], whole * 116 / 1178, delta=1)
        self.flame_node("lose_record").click()
        self.assertAlmostEqual(self.flame_node("new_text").rect["width"], whole * 100 / 116, delta=1)
        self.assertEqual(self.listed(), ["lose_record"])
        self.all("#reset")[0].click()
        self.assertEqual(len(self.listed()), 4)

    def test_keyboard_reaches_everything(self):
        self.open(SPILL, *EVERYTHING)
        self.press(Keys.TAB, Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.ENTER)
        self.assertEqual(self.listed(), ["lose_record"])
        self.press(Keys.ESCAPE, "/", "NEW_t")
        self.assertEqual(self.listed(), ["lose_record"])
        self.assertEqual(self.texts("#flame .match"), ["new_text"])
        self.press("x")
        self.assertEqual(self.texts("#count"), ["0 of 4 entries"])
        self.press(Keys.BACKSPACE * 6, Keys.TAB, Keys.ENTER, Keys.ENTER)
        self.assertEqual(self.listed(), ["lose_name", "lose_ring", "lose_record", "lose_buffer"])
        self.press(Keys.TAB, Keys.ENTER)
        self.assertEqual(self.texts("#rows td:nth-child(2)"), ["3", "2", "2", "1"])
        self.press(Keys.TAB, Keys.ENTER, Keys.TAB, Keys.TAB, Keys.HOME, Keys.DOWN, Keys.DOWN)
        self.press(Keys.TAB, Keys.TAB, Keys.ENTER)
        self.assertEqual(self.texts("#stack .culprit .name"), ["new_text"])

    def test_hostile_names_stay_text(self):
        program = self.directory / "<b>'\"\udcff"
        symbol = HOSTILE + "W" * 400
        subprocess.run(["objcopy", "--strip-debug", f"--redefine-sym=lose_buffer={symbol}",
                        "--redefine-sym=lose_ring=__proto__", SPILL, program], check=True)
        self.open(program, *EVERYTHING, HOSTILE)
        self.assertEqual(self.listed()[::2], [symbol, "__proto__"])
        self.assertIn(symbol, self.texts("#flame button"))
        self.assertIn("<b>", self.texts("#command")[0])
        self.assertEqual((len(self.all("img")), len(self.all("script"))), (0, 2))
        self.assertIn("4 leaks", self.browser.title)
        self.assertFalse(self.overflows())

    def test_only_a_complete_clean_run_is_green(self):
        self.open("--only=nothing", SPILL, status=125)
        self.assertIn("No process was checked", self.texts("h1.bad")[0])
        self.open(SPILL, subcommand="audit", status=0)
        self.assertIn("No hidden pointers", self.texts("h1.good")[0])
        self.open(SPILL, status=0)
        self.assertIn("No leaks", self.texts("h1.good")[0])
        self.assertFalse(self.all("main")[0].is_displayed())

    def test_retaining_path_on_a_narrow_screen(self):
        def retain(data):
            first, record, ring, _ = data["entries"]
            first.update(rooted=True, root="global session_table", held=record["held"],
                         path=[ring["head"], record["head"]])

        self.browser.set_window_size(500, 1700)
        self.addCleanup(self.browser.set_window_size, 1280, 1000)
        self.open(SPILL, *EVERYTHING, edit=retain)
        self.assertEqual(self.texts(".root.named, .box .name"),
                         ["global session_table", "lose_ring", "lose_record", "lose_buffer", "new_text"])
        self.press("/", "session")
        self.assertEqual(self.listed(), ["lose_buffer"])
        self.assertFalse(self.overflows())

    def test_heap_has_roots_and_paths(self):
        self.open(HOARD, "sessions", "both_ends", subcommand="heap", status=0)
        self.assertIn("29 MiB in 9,001 blocks reachable", self.texts("h1")[0])
        self.assertEqual(self.texts("#rows .root-name")[:2], ["global session_table", "global left_end"])
        self.assertEqual(self.texts(".root.named, .box .name")[:3],
                         ["global session_table", "sessions", "add_session"])
        self.assertEqual(self.texts(".box b"), ["leads to 28.7 MiB", "46.9 KiB", "28.6 MiB"])
        self.flame_node("[global session_table]").click()
        self.assertEqual(self.listed(), ["add_session", "sessions"])
        self.press(Keys.ESCAPE, "/", "left_end")
        self.assertEqual(self.listed(), ["new_node"])
        self.assertIn("also reached from global right_end", self.texts("#origin")[0])

    def test_heap_growth_under_a_hostile_root(self):
        program, before = self.directory / "hoard", self.directory / "before.json"
        symbol = HOSTILE + "W" * 400
        subprocess.run(["objcopy", f"--redefine-sym=chain_head={symbol}", HOARD, program], check=True)
        self.open("--format=html", f"--output={before}", program, "sessions", "chain",
                  subcommand="heap", status=0)
        self.open(f"--baseline={before}", program, "sessions", "4000", "chain", subcommand="heap", status=0)
        self.assertEqual(self.texts("#rows .root-name, .root.named"), [f"global {symbol}"] * 2)
        self.assertEqual(self.texts("#rows .number"), ["16,000", "1,000"])
        self.assertEqual((len(self.all("img")), len(self.all("script"))), (0, 2))
        self.assertFalse(self.overflows())

    def test_long_tables_grow_on_demand(self):
        self.open(SPILL, *EVERYTHING, edit=lambda data: data.update(entries=data["entries"] * 10000))
        self.assertEqual((self.texts("#count"), len(self.all("#rows tr"))), (["40,000 entries"], 200))
        self.press("/", Keys.DOWN, Keys.END, Keys.DOWN)
        self.assertEqual(len(self.all("#rows tr")), 400)


unittest.main(argv=sys.argv[:1])
