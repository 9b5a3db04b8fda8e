from moodline.audio.speech.scoring import Agreement, tune_threshold

PERFECT = Agreement(100, 100, 100, 200)
HALF_CORRECT = Agreement(50, 100, 100, 200)
WRONG = Agreement(0, 100, 100, 200)


def test_tune_threshold_scores_each_call_with_the_setting_that_the_others_chose():
    results = [{"low": PERFECT, "high": WRONG}, {"low": HALF_CORRECT, "high": PERFECT}]

    setting, held_out = tune_threshold(results, ["high", "low"])

    assert setting == "low"
    assert held_out.f1 == 0.25  # on the calls that it was tuned on, "low" has 0.75
