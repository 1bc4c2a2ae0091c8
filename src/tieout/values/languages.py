"""The names of months and weekdays in widely used languages other than English."""

#: January to December, with a bar between the forms that a date may have of one month.
_MONTHS = {
    "Danish, Norwegian and Swedish": "januari februari marts april maj juni juli augusti september oktober "
    "november desember|des",
    "Dutch": "januari februari maart|mrt april mei juni juli augustus september oktober november december",
    "French": "janvier|janv février|fevrier|févr|fév mars avril|avr mai juin juillet|juil août|aout "
    "septembre octobre novembre décembre|decembre|déc",
    "German": "januar|jänner|jän februar märz|maerz|mär|mrz april mai juni juli august september oktober|okt "
    "november dezember|dez",
    "Indonesian": "januari februari maret april mei juni juli agustus|agu september oktober november "
    "desember",
    "Italian": "gennaio|gen febbraio marzo aprile maggio|mag giugno|giu luglio|lug agosto settembre|set "
    "ottobre|ott novembre dicembre",
    "Polish": "stycznia|sty lutego|lut marca kwietnia|kwi maja czerwca|cze lipca sierpnia|sie września|wrz "
    "października|paź listopada grudnia|gru",
    "Portuguese": "janeiro fevereiro|fev março|marco abril maio junho julho agosto setembro outubro|out "
    "novembro dezembro",
    "Russian": "января|янв февраля|февр|фев марта|мар апреля|апр мая июня|июн июля|июл августа|авг "
    "сентября|сент|сен октября|окт ноября|нояб декабря|дек",
    "Spanish": "enero|ene febrero marzo abril|abr mayo junio julio agosto|ago septiembre|setiembre octubre "
    "noviembre diciembre|dic",
    "Turkish": "ocak|oca şubat|şub mart nisan|nis mayıs haziran|haz temmuz|tem ağustos|ağu eylül|eyl "
    "ekim|eki kasım|kas aralık|ara",
}
#: Monday to Sunday.
_WEEKDAYS = {
    "Danish and Norwegian": "mandag tirsdag onsdag torsdag fredag lørdag søndag",
    "Dutch": "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
    "French": "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "German": "montag dienstag mittwoch donnerstag freitag samstag|sonnabend sonntag",
    "Indonesian": "senin selasa rabu kamis jumat sabtu minggu",
    "Italian": "lunedì martedì mercoledì giovedì venerdì sabato domenica",
    "Polish": "poniedziałek wtorek środa czwartek piątek sobota niedziela",
    "Portuguese": "segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado domingo",
    "Russian": "понедельник вторник среда четверг пятница суббота воскресенье",
    "Spanish": "lunes martes miércoles jueves viernes sábado domingo",
    "Swedish": "måndag tisdag onsdag torsdag fredag lördag söndag",
}


def _numbered(languages: dict[str, str]) -> dict[str, int]:
    return {
        name: number
        for names in languages.values()
        for number, forms in enumerate(names.split(), 1)
        for name in forms.split("|")
    }


#: From a name in lower case to its number, counted from 1. No name stands for two.
MONTHS, WEEKDAYS = _numbered(_MONTHS), _numbered(_WEEKDAYS)
