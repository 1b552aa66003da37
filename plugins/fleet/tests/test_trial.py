from fleet_trial import Trial


def test_four_sites_take_a_roll_out_and_undo_a_bad_one_while_hosts_and_the_broker_are_killed(tmp_path, broker):
    with Trial(tmp_path, broker, count=4, pace=1) as trial:
        trial.run()
