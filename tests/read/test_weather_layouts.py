"""Each service's layout, with invented rows that all say the same weather in its own units and on its own clock."""
# ruff: noqa: E501 (headers are as long as their services make them)

import json

import pytest
from helpers import iso, tallies

BERLIN = {"timezone": "Europe/Berlin"}  # two hours ahead of UTC in May, and one by standard time
WEATHER = {"temperature": 15, "precipitation": 2.54, "wind_speed": 5, "humidity": 70}

# The hour from 12:00 on 20 May 2024 has WEATHER, and the next is dry.
HOURLY = {
    "DWD": "STATIONS_ID;MESS_DATUM;QN_9;TT_TU;RF_TU;  R1;   F;   D;eor\n"
    "  433;2024052010;  3;  15.0;  70.0;  0.0;  5.0; 250;eor\n  433;2024052011;  3; -999;  60.0; 2.54;  1.0; 250;eor\n",
    "KNMI": "# BRON: KNMI\n# T = Temperatuur (in 0.1 graden Celsius), RH = Uursom\n# STN,YYYYMMDD,   HH,   DD,   FH,    T,   RH,    U\n#\n"
    "  260,20240520,   10,  250,   50,  150,   -1,   70\n  260,20240520,   11,  250,   10,  160, 25.4,   60\n"
    "  260,20240520,   24,  250,   10,  160,    0,   60\n",
    "Météo-France": "NUM_POSTE;NOM_USUEL;LAT;LON;AAAAMMJJHH;RR1;QRR1;FF;T;TN;U\n"
    "1;X;48.8;2.3;2024052010;0;1;5;15;14;70\n1;X;48.8;2.3;2024052011;2.54;1;1;16;15;60\n",
    "MeteoSwiss": "station_abbr;reference_timestamp;tre200h0;ure200h0;rre150h0;fkl010h0\n"
    "SMA;20.05.2024 10:00;15;70;0;5\nSMA;20.05.2024 11:00;16;60;2.54;1\n",
    "Met Éireann": "Station Name: X\nrain: - Precipitation Amount (mm)\n\ndate,ind,rain,ind,temp,ind,wetb,dewpt,rhum,ind,wdsp\n"
    "20-may-2024 10:00,0,0.0,0,15.0,0,12,9,70,2,9.72\n20-may-2024 11:00,0,2.54,0,16,0,12,9,60,2,3\n",
    "Environment Canada": '"Longitude (x)","Latitude (y)","Station Name","Climate ID","Date/Time (LST)","Year","Month","Day",'
    '"Time (LST)","Temp (°C)","Temp Flag","Dew Point Temp (°C)","Rel Hum (%)","Precip. Amount (mm)","Wind Dir (10s deg)",'
    '"Wind Spd (km/h)","Wind Chill","Weather"\n'
    "13.4,52.5,X,1,2024-05-20 11:00,2024,05,20,11:00,15,,9,70,0,25,18,,NA\n"
    "13.4,52.5,X,1,2024-05-20 12:00,2024,05,20,12:00,16,,9,60,2.54,25,3,,Rain\n",
    "MET Norway": "Navn;Stasjon;Tid(norsk normaltid);Lufttemperatur;Nedbør (1 t);Middelvind;Relativ luftfuktighet\n"
    "X;SN1;20.05.2024 11:00;15,0;0;5;70\nX;SN1;20.05.2024 12:00;16,0;2,54;-;60\nData er gyldig per 21.05.2024;;;;;;\n",
    "FMI": "Observation station,Year,Month,Day,Time [UTC],Air temperature mean [°C],Relative humidity mean [%],"
    "Wind speed mean [m/s],Precipitation [mm]\nX,2024,5,20,10:00,15,70,5,-1\nX,2024,5,20,11:00,16,60,1,2.54\n",
    "KMA": "지점,지점명,일시,기온(°C),강수량(mm),풍속(m/s),풍향(16방위),습도(%)\n"
    "108,서울,2024-05-20 12:00,15,,5,250,70\n108,서울,2024-05-20 13:00,16,2.54,1,250,60\n",
    "Iowa Environmental Mesonet": "station,valid,tmpf,dwpf,relh,drct,sknt,p01i\n"
    "X,2024-05-20 10:20,59,49,70,250,9.72,0.04\nX,2024-05-20 10:51,59,49,70,250,9.72,0.10\nX,2024-05-20 11:51,M,49,60,250,2,T\n",
    "NASA POWER": "-BEGIN HEADER-\nT2M Temperature at 2 Meters (C)\n-END HEADER-\nYEAR,MO,DY,HR,T2M,RH2M,PRECTOTCORR,WS10M\n"
    "2024,5,20,11,15,70,2.54,5\n2024,5,20,12,16,60,0,-999\n",
    "Meteostat without a header": "2024-05-20,10,15.0,9.0,70,0.0,,250,18.0,,1020.1,,3\n2024-05-20,11,16.0,9.0,60,2.54,,250,3.0,,1020.1,,7\n",
    "OpenWeather": "dt,dt_iso,timezone,city_name,lat,lon,temp,feels_like,temp_min,temp_max,humidity,wind_speed,wind_deg,rain_1h,rain_3h,clouds_all\n"
    "1716199200,2024-05-20 10:00:00 +0000 UTC,7200,X,52.5,13.4,288.15,287,287,289,70,5,250,,,40\n"
    "1716202800,2024-05-20 11:00:00 +0000 UTC,7200,X,52.5,13.4,289.15,287,287,290,60,1,250,2.54,,40\n",
    "Weather Underground": "Date,Time,Temperature,Dew Point,Humidity,Wind,Wind Speed,Wind Gust,Pressure,Precip.,Condition\n"
    "2024-05-20,12:10 PM,59 °F,49 °F,70 %,SW,11.18 mph,0 mph,29.9 in,0.05 in,Rain\n"
    "2024-05-20,12:51 PM,59 °F,49 °F,70 %,SW,11.18 mph,0 mph,29.9 in,0.1 in,Rain\n"
    "2024-05-20,1:51 PM,60 °F,49 °F,60 %,CALM,0 mph,0 mph,29.9 in,0.0 in,Fair\n",
    "World Weather Online": "date,time,tempC,tempF,windspeedMiles,windspeedKmph,winddirDegree,precipMM,humidity\n"
    "2024-05-20,1200,15,59,11.18,18,250,2.54,70\n2024-05-20,1300,16,61,2,3,250,0,60\n",
    "German headers": "Datum;Uhrzeit;Lufttemperatur [°C];Taupunkt [°C];rel. Luftfeuchte [%];Niederschlag [mm];Windrichtung;Windgeschwindigkeit [km/h]\n"
    "20.05.2024;12:00;15,0;9;70;2,54;250;18\n20.05.2024;13:00;16,0;9;60;0;250;3\n",
    "a date and a time in UTC": "Date (UTC),Time (UTC),Temp (C),Rain (mm),Wind (m/s),Humidity\n2024-05-20,10:00,15,2.54,5,70\n2024-05-20,11:00,16,0,1,60\n",
    "an unknown word for the time": "Ajankohta,Temp (C),Rain (mm),Wind (m/s),Humidity\n2024-05-20 12:00,15,2.54,5,70\n2024-05-20 13:00,16,0,1,60\n",
    "a row for each value": "referenceTime,elementId,value,unit\n"
    + "".join(
        f"2024-05-20T{hour}:00:00Z,{element}\n"
        for hour in (10, 11)
        for element in ("air_temperature,15,degC", "precipitation,2.54,mm", "wind_speed,5,m/s", "relative_humidity,70,%")
    ),
    "Visual Crossing's JSON": {
        "days": [
            {"datetime": "2024-05-20", "tempmax": 68, "tempmin": 50, "temp": 60, "precip": 0.1, "hours": [
                {"datetime": f"{hour}:00:00", "temp": 59, "precip": rain, "windspeed": 11.18, "humidity": 70, "source": "obs"}
                for hour, rain in ((12, 0.1), (13, 0))
            ]}
        ]
    },
    "OpenWeather's JSON": {
        "list": [
            {"dt": 1716199200, "main": {"temp": 288.15, "humidity": 70}, "wind": {"speed": 5, "deg": 250}, "weather": [{"main": "Clouds"}]},
            {"dt": 1716202800, "main": {"temp": 289.15, "humidity": 60}, "wind": {"speed": 1, "deg": 250}, "rain": {"1h": 2.54}},
        ]
    },
    "OpenWeather's One Call": {
        "timezone_offset": 7200,
        "current": {"dt": 1716190000},
        "hourly": [
            {"dt": 1716199200, "temp": 59, "feels_like": 58, "humidity": 70, "wind_speed": 11.18},
            {"dt": 1716202800, "temp": 60, "feels_like": 58, "humidity": 60, "wind_speed": 1, "rain": {"1h": 2.54}},
        ],
        "daily": [{"dt": 1716202800, "temp": {"day": 60, "min": 50, "max": 62}, "rain": 3}],
    },
    "WeatherAPI": {
        "forecast": {"forecastday": [{"date": "2024-05-20", "hour": [
            {"time": f"2024-05-20 {hour}:00", "temp_c": 15, "temp_f": 59, "wind_kph": 18, "precip_mm": 2.54, "humidity": 70, "will_it_rain": 1}
            for hour in (12, 13)
        ]}]}
    },
    "MET Norway's forecast": {
        "properties": {"meta": {"updated_at": "2024-05-20T06:00:00Z"}, "timeseries": [
            {"time": f"2024-05-20T{hour}:00:00Z", "data": {
                "instant": {"details": {"air_temperature": 15, "relative_humidity": 70, "wind_speed": 5}},
                "next_6_hours": {"details": {"precipitation_amount": 9}},
                "next_1_hours": {"details": {"precipitation_amount": 2.54}},
            }}
            for hour in (10, 11)
        ]}
    },
    "Bright Sky": {
        "weather": [
            {"timestamp": f"2024-05-20T{hour}:00:00+00:00", "source_id": 1, "precipitation": rain, "temperature": 15,
             "wind_speed": 18, "wind_gust_speed": 30, "relative_humidity": 70, "precipitation_probability": None}
            for hour, rain in ((10, 0), (11, 2.54))
        ],
        "sources": [{"id": 1, "lat": 52.5, "lon": 13.4, "station_name": "X"}],
    },
}  # fmt: skip

# 20 May 2024 runs from 10 to 20 °C, and has 2.54 mm of rain.
DAILY = {
    "DWD": "STATIONS_ID;MESS_DATUM;QN_3;  FX;  FM;QN_4; RSK;RSKF; TMK; TXK; TNK; TGK;eor\n1;20240520;1;12;5;1;2.54;6;15;20;10;7;eor\n",
    "KNMI": "# STN,YYYYMMDD,   FG,   TG,   TN,   TX,   RH,  RHX,   UG\n\n  260,20240520,   50,  150,  100,  200, 25.4,   9,   70\n",
    "Environment Canada": "Climate ID,Date/Time,Max Temp (°C),Min Temp (°C),Total Rain (mm),Total Snow (cm),Total Precip (mm),Spd of Max Gust (km/h)\n"
    "1,2024-05-20,20,10,1,1.5,2.54,<31\n",
    "AEMET": [{"fecha": "2024-05-20", "indicativo": "1", "prec": "2,54", "tmin": "10,0", "horatmin": "05:00", "tmax": "20,0"}],
    "Bureau of Meteorology": "Product code,Year,Month,Day,Minimum temperature (Degree C),Maximum temperature (Degree C),Rainfall amount (millimetres)\n"
    "X,2024,05,20,10,20,2.54\n",
    "NOAA GSOD": "STATION,DATE,TEMP,WDSP,MAX,MIN,PRCP,FRSHTT\n1,2024-05-20,59,9.7,68,50,0.10,010000\n1,2024-05-21,59,999.9,68,50,99.99,0\n",
    "NOAA's tenths": "STATION,DATE,PRCP,TMAX,TMIN\nX,2024-05-20,25,200,100\n",
    "GHCN's archive": "".join(f"GME00000001,20240520,{value},,,E,{at}\n" for value, at in (("TMAX,200", "2400"), ("TMIN,100", "2400"), ("PRCP,25", "0700"), ("SNOW,0", ""))),
    "Meteostat without a header": "2024-05-20,15.0,10.0,20.0,2.5,,250,18.0,,1020.1,\n",
    "Japanese headers": "年月日,平均気温(℃),最高気温(℃),最低気温(℃),降水量の合計(mm)\n2024/5/20,15,20,10,2.54\n",
    "extremes in brackets": "date,Temperature (min),Temperature (max),Temperature (feels like),Rain (mm)\n2024-05-20,10 °C,20 °C,3 °C,2.54\n",
}  # fmt: skip


def add(city, write, content):
    city.add(write("w.txt", content if isinstance(content, str) else json.dumps(content)), **BERLIN)
    assert tallies(city)[0]
    return city.table("weather")


@pytest.mark.parametrize("service", HOURLY)
def test_hours_are_read_in_our_units_at_the_right_time(city, write, service):
    hours = add(city, write, HOURLY[service]).filter(span="hour")
    assert iso(hours["time"])[:2] == ["2024-05-20T12:00:00+02:00", "2024-05-20T13:00:00+02:00"]
    assert hours.select(*WEATHER).row(0, named=True) == pytest.approx(WEATHER, abs=0.01)


@pytest.mark.parametrize("service", DAILY)
def test_days_are_read_in_our_units(city, write, service):
    days = add(city, write, DAILY[service])
    assert (iso(days["time"])[0], days["span"][0]) == ("2024-05-20T00:00:00+02:00", "day")
    assert days.select("temperature_min", "temperature_max", "precipitation").row(0) == pytest.approx(
        (10, 20, 2.5), abs=0.05
    )


def test_hour_24_is_the_next_midnight(city, write):
    assert iso(add(city, write, HOURLY["KNMI"])["time"])[-1] == "2024-05-21T02:00:00+02:00"


@pytest.mark.parametrize("saved", [str, str.upper, lambda text: "A title\n" + text.replace(",", "; ")])
def test_open_meteos_sections_are_each_under_their_own_header(city, write, saved):
    text = (
        "latitude,longitude,utc_offset_seconds,timezone\n52.5,13.4,7200,Europe/Berlin\n\n"
        "time,temperature_2m (°C),relative_humidity_2m (%)\n2024-05-20T10:15,12,80\n\n"
        "time,temperature_2m (°C),precipitation (mm)\n2024-05-20T12:00,15,0\n2024-05-20T13:00,16,2\n\n"
        "time,precipitation_sum (mm),temperature_2m_max (°C)\n2024-05-19,7,19\n2024-05-20,3,21\n"
    )
    weather = add(city, write, saved(text))
    assert weather.select("span", "source", "temperature", "temperature_max", "precipitation", "humidity").rows() == [
        ("day", "observed", None, 19, 7, None),
        ("day", "forecast", None, 21, 3, None),
        ("hour", "forecast", 15, None, 2, None),
        ("hour", "forecast", 16, None, None, None),
    ]
    assert iso(weather["issued"])[-1] == "2024-05-20T10:15:00+02:00" and tallies(city) == (4, 0, 1)


def test_the_us_weather_services_hourly_forecast(city, write):
    period = {"startTime": "2024-05-20T10:00:00+00:00", "endTime": "2024-05-20T11:00:00+00:00", "temperature": 59}
    period |= {"temperatureUnit": "F", "windSpeed": "10 mph", "relativeHumidity": {"value": 70}}
    weather = add(city, write, {"properties": {"generatedAt": "2024-05-20T08:00:00+00:00", "periods": [period]}})
    assert weather.select("source", "temperature", "wind_speed", "humidity").rows() == [("forecast", 15, 4.47, 70)]
