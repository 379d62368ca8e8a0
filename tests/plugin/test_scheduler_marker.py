def test_a_bad_configuration_fails_at_set_up_on_a_warm_cluster(run):
    result = run("""
        BAD = {"profiles": [{"plugins": {"score": {"enabled": [{"name": "NoSuchPlugin"}]}}}]}

        def test_before(namespace):
            namespace.pod("p").wait_running()

        @pytest.mark.scheduler(BAD)
        def test_needs_no_scheduling(nodes):
            assert len(nodes) == 3
    """)

    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*NoSuchPlugin*"])
