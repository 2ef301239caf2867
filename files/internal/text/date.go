package text

import (
	"bytes"
	"math"
	"time"
)

// The orders of a date that is all numbers, as indices of moment.days.
const (
	yearFirst = iota
	dayFirst
	monthFirst
)

var orderNames = [...]string{"ymd", "dmy", "mdy"}

const noDay = math.MinInt32

// A moment is a cell that has been read as a date, perhaps with a time.
type moment struct {
	// days counts from 1970 under each order, or is noDay. A spelling with only
	// one reading, such as 2024-01-31, has it under all three.
	days [3]int32
	clock
	hasClock, hasZone bool
	offset            int64 // seconds east of UTC
}

// A clock is a time of day or a duration.
type clock struct {
	seconds, nanos int64
	// finerThanMicros is set if the fraction is written with more than 6 digits.
	finerThanMicros bool
}

// A cursor consumes a cell from the left.
type cursor []byte

// digits consumes between least and most digits, if no other digit follows.
func (c *cursor) digits(least, most int) (value, count int, ok bool) {
	if count = countDigits(*c); count < least || count > most {
		return 0, 0, false
	}
	for _, d := range (*c)[:count] {
		value = value*10 + int(d-'0')
	}
	*c = (*c)[count:]
	return value, count, true
}

func (c *cursor) take(b byte) bool {
	if len(*c) == 0 || (*c)[0] != b {
		return false
	}
	*c = (*c)[1:]
	return true
}

func (c *cursor) takeWord(word string) bool {
	if len(*c) < len(word) || !bytes.EqualFold((*c)[:len(word)], []byte(word)) {
		return false
	}
	*c = (*c)[len(word):]
	return true
}

// month consumes an English month's name, whole or as three letters, or returns 0.
func (c *cursor) month() int {
	if len(*c) < 3 || isDigit((*c)[0]) {
		return 0
	}
	for month := time.January; month <= time.December; month++ {
		name := month.String()
		if c.takeWord(name) || month == time.September && c.takeWord("Sept") || c.takeWord(name[:3]) {
			c.take('.')
			return int(month)
		}
	}
	return 0
}

// civilDays returns the days since 1970, or noDay for a date that does not exist.
func civilDays(year, month, day int) int32 {
	if month < 1 || month > 12 || day < 1 || day > 31 {
		return noDay
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if day > 28 && t.Day() != day {
		return noDay
	}
	return int32(t.Unix() / 86400)
}

// fullYear places two digits in 1969 to 2068, as POSIX does.
func fullYear(year, digits int) int {
	switch {
	case digits == 4:
		return year
	case year < 69:
		return 2000 + year
	}
	return 1900 + year
}

func (m *moment) read(cell []byte) bool {
	*m = moment{days: [3]int32{noDay, noDay, noDay}}
	c := cursor(cell)
	if m.readDate(&c); m.days == [3]int32{noDay, noDay, noDay} {
		return false
	}
	if len(c) == 0 {
		return true
	}
	if c.take(','); !c.take('T') && !c.take(' ') {
		return false
	}
	m.hasClock = true
	return m.clock.read(&c, 2) && m.seconds < 86400 && m.readZone(&c) && len(c) == 0
}

func (m *moment) setDay(day int32) { m.days = [3]int32{day, day, day} }

func (m *moment) readDate(c *cursor) {
	if month := c.month(); month != 0 { // Jan 31, 2024
		spaced := c.take(' ')
		day, _, dayOK := c.digits(1, 2)
		if c.take(','); spaced && dayOK && c.take(' ') {
			if year, _, ok := c.digits(4, 4); ok {
				m.setDay(civilDays(year, month, day))
			}
		}
		return
	}
	first, firstDigits, ok := c.digits(1, 4)
	if !ok || len(*c) == 0 || firstDigits == 3 || bytes.IndexByte([]byte("-/. "), (*c)[0]) < 0 {
		return
	}
	separator := (*c)[0]
	*c = (*c)[1:]
	month := c.month()
	second, named := month, month != 0
	if !named {
		second, _, ok = c.digits(1, 2)
	}
	if !ok || !c.take(separator) || separator == ' ' && !named {
		return
	}
	third, thirdDigits, ok := c.digits(1, 4)
	switch {
	case !ok:
	case firstDigits == 4:
		if thirdDigits <= 2 {
			m.setDay(civilDays(first, second, third))
		}
	case thirdDigits%2 == 1:
	case named:
		m.setDay(civilDays(fullYear(third, thirdDigits), month, first))
	case thirdDigits == 4 && separator == '.':
		m.days[dayFirst] = civilDays(third, second, first)
	case thirdDigits == 4 || separator == '/': // 1.2.24 and 10-11-12 are rarely dates
		year := fullYear(third, thirdDigits)
		m.days[dayFirst], m.days[monthFirst] = civilDays(year, second, first), civilDays(year, first, second)
		if firstDigits == 2 && thirdDigits == 2 {
			m.days[yearFirst] = civilDays(fullYear(first, 2), second, third)
		}
	}
}

// read consumes H:MM[:SS[.fraction]] [AM|PM].
func (k *clock) read(c *cursor, hourDigits int) bool {
	hour, _, hourOK := c.digits(1, hourDigits)
	if !hourOK || !c.take(':') {
		return false
	}
	minute, _, ok := c.digits(2, 2)
	second := 0
	if ok && c.take(':') {
		if second, _, ok = c.digits(2, 2); ok && (c.take('.') || c.take(',')) {
			var fraction, digits int
			fraction, digits, ok = c.digits(1, 9)
			k.nanos, k.finerThanMicros = int64(fraction)*int64(powersOfTen[min(9-digits, 8)]), digits > 6
		}
	}
	if rest := *c; len(rest) > 1 {
		rest.take(' ')
		if isPM := rest.takeWord("pm"); isPM || rest.takeWord("am") {
			if ok, hour, *c = ok && hour >= 1 && hour <= 12, hour%12, rest; isPM {
				hour += 12
			}
		}
	}
	k.seconds = int64(hour*3600 + minute*60 + second)
	return ok && minute < 60 && second < 60
}

// readZone consumes Z, UTC or an offset such as +01, +0100 or +01:00.
func (m *moment) readZone(c *cursor) bool {
	if len(*c) == 0 {
		return true
	}
	c.take(' ')
	m.hasZone = true
	if c.take('Z') || c.takeWord("UTC") || c.takeWord("GMT") {
		return true
	}
	west := c.take('-')
	if !west && !c.take('+') {
		return false
	}
	hours, digits, ok := c.digits(2, 4)
	minutes, seconds := 0, 0
	if digits == 4 {
		hours, minutes = hours/100, hours%100
	} else if ok && c.take(':') {
		if minutes, _, ok = c.digits(2, 2); ok && c.take(':') {
			seconds, _, ok = c.digits(2, 2)
		}
	}
	if m.offset = int64(hours*3600 + minutes*60 + seconds); west {
		m.offset = -m.offset
	}
	return ok && digits != 3 && hours < 24 && minutes < 60 && seconds < 60
}

// day returns the date under the given orders, if they agree on one.
func (m *moment) day(orders readings) (int32, bool) {
	day := int32(noDay)
	for order, candidate := range m.days {
		if orders&(asYearFirst<<order) != 0 && candidate != noDay {
			if day != noDay && day != candidate {
				return 0, false
			}
			day = candidate
		}
	}
	return day, day != noDay
}

// ticks converts to a unit, and fails rather than round or overflow.
func (k clock) ticks(nanosPerTick int64) (int64, bool) {
	perSecond := 1e9 / nanosPerTick
	most := math.MaxInt64/perSecond - 1
	return k.seconds*perSecond + k.nanos/nanosPerTick, k.nanos%nanosPerTick == 0 && -most <= k.seconds && k.seconds <= most
}
