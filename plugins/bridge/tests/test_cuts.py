import os
import random
import time

from harness import adapter, step, wait_for

FILES, ROUNDS = 10_000, 20


def content(number):
    """One file in a hundred is sent in segments."""
    return b"%d;" % number * (20_000 if number % 100 == 0 else 1 + number % 50)


def test_10000_files_cross_once_each_while_everything_is_cut(shop, office, broker, address, link):
    seed = int(os.environ.get("SLUICE_SEED", random.randrange(1 << 32)))
    print(f"SLUICE_SEED={seed}")
    dice = random.Random(seed)
    # A file that came twice would be parked.
    target = {"DestinationPath": "datatrans/out", "DestinationCreationMode": "CREATE"}
    write = step("XPDINTEG_FILE_WRITE_TO_FILE_SYSTEM", **target)
    office.flow("Write", "in", step("XPDINTEG_MESSAGE_TO_FILE"), write)
    office.configure(adapter("XPDINTEG_JMS_DESTINATION_ADAPTER", "Reader", "in", JndiDestinationKey="In"))
    office.receives(broker.url(link.port), address)
    office.run()
    shop.sends_files(MessageSegmentSize=30_000)
    shop.sends(broker.url(link.port), address)
    cuts = ["broker", *(["sender", "receiver", "link"] * ROUNDS)[: ROUNDS - 1]]
    dice.shuffle(cuts)
    hosts = {"sender": shop.start(), "receiver": office.start()}
    try:
        for turn, cut in enumerate(cuts):
            for number in range(turn * FILES // ROUNDS, (turn + 1) * FILES // ROUNDS):
                shop.write(f"datatrans/next/{number}", content(number))
            # A round's files are more than this on their way to the broker alone, so the cut falls while they cross.
            mark = link.passed + dice.randrange(1, 300_000)
            for file in (shop.path / "datatrans/next").iterdir():
                file.rename(shop.inbox / file.name)
            wait_for(lambda: link.passed >= mark)
            if cut == "broker":
                broker.stop()
                broker.start()
            elif cut == "link":
                link.budget = 0
                time.sleep(dice.uniform(0.05, 0.3))
                link.mend()
            else:
                hosts[cut].kill()
                hosts[cut].wait()
                hosts[cut] = {"sender": shop, "receiver": office}[cut].start()
        wait_for(lambda: len(os.listdir(office.outbox)) >= FILES and not os.listdir(shop.inbox), 200)
    finally:
        for host in hosts.values():
            host.kill()
            host.wait()
    shop.run()
    office.run()
    assert office.delivered() == {str(number): content(number) for number in range(FILES)}
    assert shop.ask("errors", "list") == office.ask("errors", "list") == []
