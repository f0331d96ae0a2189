def test_a_later_forecast_does_not_change_an_earlier_one(town):
    model = town.fit_forecaster("2024-01-04")
    first = model.rates("2024-01-04T09:20", 6)
    model.rates("2024-01-20")
    assert first.pickups.shape == (20, 6) and (model.rates("2024-01-04T09:20", 6).pickups == first.pickups).all()
